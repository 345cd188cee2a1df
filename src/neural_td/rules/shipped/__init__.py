"""The shipped methods, with one file for each method or family. δ is the TD error, and ρ the importance ratio.

Each is written as a user's is: a rule with `init` and `update`, or a class with `learn` and `value`. The variants of
the paper's TD that run on the fast engines, `l2.py` and `n_step.py`, subclass `Method` instead.

To add a method, write its file, add a line to `SHIPPED` in `rules/registry.py`, and run `python scripts/schema.py`.
The first paragraph of the class's docstring goes in the manual, and the defaults of its settings are those of
`__init__`. The class declares the rest as attributes, of which only `description` is required:

    description        A few words for the report.
    parameters         A `Parameter(meaning, may_be_zero=False, largest=10_000)` for each setting. A fraction needs
                       `largest=1`, as in `td.py`.
    sampling           "markov" or "iid". Without it, a race's tuning tries both.
    step_size          Its default, if the study's would not suit it. A race's tuning does not use it.
    network            For a rule: its default, in place of the study's.
    batch_size         For a rule: the draws in an update, unless that is one of its settings.
    sequence_length    For a rule: the consecutive rows in a draw, unless that is one of its settings.
    passes             For a rule: the cost of a step, in steps of the CPU kernel.
    seconds_per_step   For a class with `learn`: the cost of a step.
    has_network        For a class with `learn`: False if it ignores the network that it is given.

A study is planned without running these files' imports, so the attributes, defaults and decorators in such a class may
use only literals, built-ins, its base classes and `Parameter`. `rules/declarations.py` reads them.
"""
