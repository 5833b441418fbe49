rule assemble_latent:
    """Pair input and output coefficients, and fix the open ranks by cross-validation."""
    input:
        wiring.inputs(layout.shared("assemble_latent")),
    output:
        directory(layout.shared("assemble_latent")),
    resources:
        **wiring.resources(layout.shared("assemble_latent")),
    localrule: wiring.small
    log:
        layout.log("assemble_latent"),
    conda:
        layout.ENVIRONMENT
    shell:
        STEP


rule train:
    """Fit the map between the latent spaces (KL-DNN, Eq 7), or a DeepONet (Algorithm 1)."""
    input:
        wiring.inputs(layout.shared("train")),
    output:
        directory(layout.shared("train")),
    threads: wiring.threads(layout.shared("train"))
    resources:
        **wiring.resources(layout.shared("train")),
        gpu=wiring.gpu(layout.shared("train")),
    log:
        layout.log("train"),
    conda:
        layout.ENVIRONMENT
    shell:
        TRAINING_STEP


rule correct:
    """Train a convolutional corrector, and keep it if it helps on held-out runs."""
    input:
        wiring.inputs(layout.shared("correct")),
    output:
        directory(layout.shared("correct")),
    threads: wiring.threads(layout.shared("correct"))
    resources:
        **wiring.resources(layout.shared("correct")),
        gpu=wiring.gpu(layout.shared("correct")),
    log:
        layout.log("correct"),
    conda:
        layout.ENVIRONMENT
    shell:
        TRAINING_STEP


rule calibrate:
    """Fit the intervals' widths to the errors of held-out runs."""
    input:
        wiring.inputs(layout.shared("calibrate")),
    output:
        directory(layout.shared("calibrate")),
    threads: wiring.threads(layout.shared("calibrate"))
    resources:
        **wiring.resources(layout.shared("calibrate")),
    log:
        layout.log("calibrate"),
    conda:
        layout.ENVIRONMENT
    shell:
        STEP
