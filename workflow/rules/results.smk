rule export:
    """Put the parts together as a self-contained surrogate."""
    input:
        wiring.inputs(layout.surrogate()),
    output:
        directory(layout.surrogate()),
        layout.stamp(layout.surrogate()),
    params:
        job=wiring.job(layout.surrogate()),
    log:
        layout.log("export", "{model}"),
    conda:
        layout.ENVIRONMENT
    shell:
        wiring.command


rule evaluate:
    """Measure the errors on the test runs (KL-DNN, Eq 22 to 24)."""
    input:
        wiring.inputs(layout.evaluation()),
    output:
        layout.metrics(),
        layout.losses(),
        directory(layout.evaluation()),
        layout.stamp(layout.evaluation()),
    params:
        job=wiring.job(layout.evaluation()),
    threads: wiring.threads(layout.evaluation())
    log:
        layout.log("evaluate", "{model}"),
    conda:
        layout.ENVIRONMENT
    shell:
        wiring.command


rule report:
    """Draw every model on one page."""
    input:
        wiring.inputs(layout.REPORT),
    output:
        layout.REPORT,
        layout.stamp(layout.REPORT),
    params:
        job=wiring.job(layout.REPORT),
    log:
        layout.log("report", "report"),
    conda:
        layout.ENVIRONMENT
    shell:
        wiring.command
