rule generate:
    """Simulate a batch of a benchmark problem."""
    input:
        wiring.inputs(layout.shared("generate")),
    output:
        directory(layout.shared("generate")),
    resources:
        **wiring.resources(layout.shared("generate")),
    log:
        layout.log("generate"),
    conda:
        layout.ENVIRONMENT
    shell:
        STEP


rule index:
    """Check headers and inputs, and split the runs."""
    input:
        wiring.inputs(layout.shared("index")),
    output:
        directory(layout.shared("index")),
    threads: wiring.threads(layout.shared("index"))
    resources:
        **wiring.resources(layout.shared("index")),
    log:
        layout.log("index"),
    conda:
        layout.ENVIRONMENT
    shell:
        STEP


rule input_ranges:
    """Find each input's range in the training runs, for `partwise info`."""
    input:
        wiring.inputs(layout.shared("input_ranges")),
    output:
        directory(layout.shared("input_ranges")),
    threads: wiring.threads(layout.shared("input_ranges"))
    resources:
        **wiring.resources(layout.shared("input_ranges")),
    localrule: wiring.small
    log:
        layout.log("input_ranges"),
    conda:
        layout.ENVIRONMENT
    shell:
        STEP
