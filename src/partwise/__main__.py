"""`python -m partwise` is the `partwise` command."""

from partwise.cli import main

raise SystemExit(main())
