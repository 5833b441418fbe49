rule kle_costs:
    """Measure the time and memory of each group's KLEs (KL-DNN, Tables 1 and 2)."""
    input:
        wiring.inputs(layout.shared("kle_costs")),
    output:
        directory(layout.shared("kle_costs")),
    threads: wiring.threads(layout.shared("kle_costs"))
    resources:
        **wiring.resources(layout.shared("kle_costs")),
    log:
        layout.log("kle_costs"),
    conda:
        layout.ENVIRONMENT
    shell:
        STEP


rule step_times:
    """Measure a DeepONet's step of training, with the paper's trunk and with ours."""
    input:
        wiring.inputs(layout.shared("step_times")),
    output:
        directory(layout.shared("step_times")),
    threads: wiring.threads(layout.shared("step_times"))
    resources:
        **wiring.resources(layout.shared("step_times")),
        gpu=wiring.gpu(layout.shared("step_times")),
    log:
        layout.log("step_times"),
    conda:
        layout.ENVIRONMENT
    shell:
        TRAINING_STEP


rule paper_figure:
    """Draw one figure from stored results, with its numbers beside it."""
    input:
        wiring.inputs(layout.paper("png")),
    output:
        layout.paper("png"),
        layout.paper("pdf"),
        layout.paper("csv"),
        layout.stamp(layout.paper("png")),
    wildcard_constraints:
        item=r"figure\d+",
    resources:
        **wiring.resources(layout.paper("png")),
    localrule: True
    log:
        layout.log("paper_figure", "{paper}.{item}"),
    conda:
        layout.ENVIRONMENT
    shell:
        STEP


rule paper_table:
    """Write one table, or the claims of one study."""
    input:
        wiring.inputs(layout.paper("csv")),
    output:
        layout.paper("csv"),
        layout.stamp(layout.paper("csv")),
    wildcard_constraints:
        item=r"(table|claims)[^/]*",
    resources:
        **wiring.resources(layout.paper("csv")),
    localrule: True
    log:
        layout.log("paper_table", "{paper}.{item}"),
    conda:
        layout.ENVIRONMENT
    shell:
        STEP


rule paper_page:
    """Show the claims, the figures and the tables on one page."""
    input:
        wiring.inputs(layout.PAPERS_PAGE),
    output:
        layout.PAPERS_PAGE,
        layout.CLAIMS,
        layout.stamp(layout.PAPERS_PAGE),
    resources:
        **wiring.resources(layout.PAPERS_PAGE),
    localrule: True
    log:
        layout.log("paper_page", "index"),
    conda:
        layout.ENVIRONMENT
    shell:
        STEP
