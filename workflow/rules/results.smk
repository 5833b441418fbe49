rule export:
    """Put the parts together as a self-contained surrogate."""
    input:
        wiring.inputs(layout.surrogate()),
    output:
        directory(layout.surrogate()),
        layout.stamp(layout.surrogate()),
    resources:
        **wiring.resources(layout.surrogate()),
    localrule: True
    log:
        layout.log("export", "{model}"),
    conda:
        layout.ENVIRONMENT
    shell:
        STEP


rule evaluate:
    """Measure the errors on the test runs (KL-DNN, Eq 22 to 24)."""
    input:
        wiring.inputs(layout.evaluation()),
    output:
        directory(layout.evaluation()),
        layout.metrics(),
        layout.losses(),
        layout.stamp(layout.evaluation()),
    threads: wiring.threads(layout.evaluation())
    resources:
        **wiring.resources(layout.evaluation()),
    log:
        layout.log("evaluate", "{model}"),
    conda:
        layout.ENVIRONMENT
    shell:
        STEP


rule study:
    """Put a surrogate to work: Monte Carlo, sensitivity or a history match."""
    input:
        wiring.inputs(layout.study()),
    output:
        layout.study(),
        layout.stamp(layout.study()),
    threads: wiring.threads(layout.study())
    resources:
        **wiring.resources(layout.study()),
    log:
        layout.log("study", "{study}"),
    conda:
        layout.ENVIRONMENT
    shell:
        TRAINING_STEP


rule report:
    """Draw every model and study on one page."""
    input:
        wiring.inputs(layout.REPORT),
    output:
        layout.REPORT,
        layout.stamp(layout.REPORT),
    resources:
        **wiring.resources(layout.REPORT),
    localrule: True
    log:
        layout.log("report", "report"),
    conda:
        layout.ENVIRONMENT
    shell:
        STEP
