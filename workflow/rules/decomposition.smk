rule input_kle:
    """Expand the inputs (KL-DNN, Eq 4 and 21)."""
    input:
        wiring.inputs(layout.shared("input_kle")),
    output:
        directory(layout.shared("input_kle")),
    threads: wiring.threads(layout.shared("input_kle"))
    resources:
        **wiring.resources(layout.shared("input_kle")),
    priority: 1
    log:
        layout.log("input_kle"),
    conda:
        layout.ENVIRONMENT
    shell:
        STEP


rule step_svd:
    """First pass: an SVD of each step in a block (KL-DNN, Eq 18 and 19)."""
    input:
        wiring.inputs(layout.shared("step_svd")),
    output:
        directory(layout.shared("step_svd")),
    threads: wiring.threads(layout.shared("step_svd"))
    resources:
        **wiring.resources(layout.shared("step_svd")),
    log:
        layout.log("step_svd"),
    conda:
        layout.ENVIRONMENT
    shell:
        STEP


rule temporal_kle:
    """Expand each spatial mode's coefficient in time (KL-DNN, Eq 17), or join the steps (Eq 8)."""
    input:
        wiring.inputs(layout.shared("temporal_kle")),
    output:
        directory(layout.shared("temporal_kle")),
    resources:
        **wiring.resources(layout.shared("temporal_kle")),
    localrule: wiring.small
    log:
        layout.log("temporal_kle"),
    conda:
        layout.ENVIRONMENT
    shell:
        STEP


rule modes:
    """Second pass: write the mean and the kept modes."""
    input:
        wiring.inputs(layout.shared("modes")),
    output:
        directory(layout.shared("modes")),
    threads: wiring.threads(layout.shared("modes"))
    resources:
        **wiring.resources(layout.shared("modes")),
    priority: 1  # before train: these jobs are longer, and the data may still be in the page cache
    log:
        layout.log("modes"),
    conda:
        layout.ENVIRONMENT
    shell:
        STEP
