"""Results of ECLIPSE, OPM Flow and INTERSECT, and GRDECL property files, read in place."""
