rule prepare_features:
    """Set up a model's features from the training runs."""
    input:
        wiring.inputs(layout.shared("prepare_features")),
    output:
        directory(layout.shared("prepare_features")),
    threads: wiring.threads(layout.shared("prepare_features"))
    resources:
        **wiring.resources(layout.shared("prepare_features")),
    localrule: wiring.small
    log:
        layout.log("prepare_features"),
    conda:
        layout.ENVIRONMENT
    shell:
        STEP


rule features:
    """Derive the features' fields for one block of runs."""
    input:
        wiring.inputs(layout.shared("features")),
    output:
        directory(layout.shared("features")),
    threads: wiring.threads(layout.shared("features"))
    resources:
        **wiring.resources(layout.shared("features")),
    log:
        layout.log("features"),
    conda:
        layout.ENVIRONMENT
    shell:
        STEP


rule screen_features:
    """Keep, as further inputs, the fields that help on held-out runs."""
    input:
        wiring.inputs(layout.shared("screen_features")),
    output:
        directory(layout.shared("screen_features")),
    threads: wiring.threads(layout.shared("screen_features"))
    resources:
        **wiring.resources(layout.shared("screen_features")),
    localrule: wiring.small
    log:
        layout.log("screen_features"),
    conda:
        layout.ENVIRONMENT
    shell:
        STEP
