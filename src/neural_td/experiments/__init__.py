"""One folder for each experiment, which `catalog.NAMES` lists. A folder has the parts that it needs:

    __init__.py   EXPERIMENT: its chapter, cells, fixed choices, and the names of its tables and figures
    search.py     search(trials, settings, design): TD runs on a task that depend on each other
    runs.py       rows(sizes, design, seed): one seed's measurements on finite chains
    tables.py     tables(evidence): its tables, by file name
    figures.py    FIGURES: a Drawing for each figure
    claims.py     CLAIMS: its claims, by id
    section.html  its part of the report

They are separate files so that each stage loads, and is rerun by, only its own. `__init__.py` is read at every start
of the workflow, and must not import pandas or matplotlib.
"""
