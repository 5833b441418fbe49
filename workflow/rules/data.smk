rule generate:
    """Simulate a batch of a benchmark problem."""
    input:
        wiring.inputs(layout.shared("generate")),
    output:
        directory(layout.shared("generate")),
    params:
        job=wiring.job(layout.shared("generate")),
    log:
        layout.log("generate"),
    conda:
        layout.ENVIRONMENT
    shell:
        wiring.command


rule index:
    """Check headers and inputs, and split the runs."""
    input:
        wiring.inputs(layout.shared("index")),
    output:
        directory(layout.shared("index")),
    params:
        job=wiring.job(layout.shared("index")),
    threads: wiring.threads(layout.shared("index"))
    log:
        layout.log("index"),
    conda:
        layout.ENVIRONMENT
    shell:
        wiring.command
