rule moments:
    """First pass for a DeepONet: the training runs' mean and spread in a block of steps."""
    input:
        wiring.inputs(layout.shared("moments")),
    output:
        directory(layout.shared("moments")),
    threads: wiring.threads(layout.shared("moments"))
    resources:
        **wiring.resources(layout.shared("moments")),
    log:
        layout.log("moments"),
    conda:
        layout.ENVIRONMENT
    shell:
        STEP


rule branch_inputs:
    """Prepare what a DeepONet's branch reads: the inputs' values, or their KLE coefficients."""
    input:
        wiring.inputs(layout.shared("branch_inputs")),
    output:
        directory(layout.shared("branch_inputs")),
    threads: wiring.threads(layout.shared("branch_inputs"))
    resources:
        **wiring.resources(layout.shared("branch_inputs")),
    log:
        layout.log("branch_inputs"),
    conda:
        layout.ENVIRONMENT
    shell:
        STEP
