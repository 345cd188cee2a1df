"""Read configs from YAML files and `--config`, without YAML's surprising conversions.

Quoted text stays text, `1e-3` is a number, and a name stays text even if it looks like a number.
"""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import yaml

from neural_td.config.fields import untyped
from neural_td.config.tasks import merged
from neural_td.errors import StudyError

_TEXT, _PLAIN = "tag:yaml.org,2002:str", "!plain"
# The values at these places are names, however much they look like numbers or booleans.
_NAMES = r"study|baseline|tasks|figures/font|tasks/[^\n]*/(env_id|log|obs|policy/checkpoint)"


class _Loader(yaml.SafeLoader):
    """A YAML loader that leaves ambiguous unquoted values to `untyped`."""

    def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
        """Tag the unquoted values that YAML 1.1 may misread.

        It takes `1e-3` for text, `010` for 8, `1:30` for 90 and `2020-01-01` for a date.
        """
        tag = super().resolve(kind, value, implicit)
        if kind is not yaml.ScalarNode or not implicit[0]:
            return tag
        return _PLAIN if tag.endswith((":str", ":timestamp")) or re.fullmatch(r"0\d+|.*:.*", value) else tag


class _ArgumentLoader(_Loader):
    """The loader for `--config`. It also reads `None`, which Snakemake's Python interface passes for null."""


_Loader.add_constructor(_PLAIN, lambda loader, node: untyped(node.value))
_ArgumentLoader.add_constructor(_PLAIN, lambda loader, node: None if node.value == "None" else untyped(node.value))


def _keep_names(node: Any, place: str) -> None:
    """Tag keys and names as text in a YAML tree, and reject repeated keys. `place` is the path to `node`."""
    if isinstance(node, yaml.ScalarNode):
        if re.fullmatch(_NAMES, place) and node.value not in ("", "null", "~"):
            node.tag = _TEXT
    elif isinstance(node, yaml.SequenceNode):
        for each in node.value:
            _keep_names(each, place)
    else:
        seen = set()
        for key, value in node.value:
            if str(key.value) in seen:  # PyYAML would keep the last without a word
                raise StudyError(f"{key.value}: given twice, the second time on line {key.start_mark.line + 1}")
            seen.add(str(key.value))
            if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                key.tag = _TEXT
            _keep_names(value, f"{place}/{key.value}" if place else str(key.value))


def _parse_yaml(text: str | bytes, source: Any, place: str = "") -> Any:
    """Parse YAML, or raise StudyError naming `source` and the line. `place` is the key of a `--config` value."""
    try:
        loader = _ArgumentLoader(text) if place else _Loader(text)
        if (node := loader.get_single_node()) is None:
            return None
        _keep_names(node, place)
        return loader.construct_document(node)
    except yaml.MarkedYAMLError as error:
        mark, began = error.problem_mark, error.context_mark
        line = f", line {mark.line + 1}" if mark else ""
        since = f" ({error.context} from line {began.line + 1})" if began and mark and began.line != mark.line else ""
        raise StudyError(f"{source}{line} is not valid YAML: {error.problem}{since}") from None
    except yaml.YAMLError as error:
        raise StudyError(f"{source} is not valid YAML: {' '.join(str(error).split())}") from None


def read_config(path: Path) -> dict[str, Any]:
    """Read a config file into a dict, expanding Snakemake's YTE templates if it uses them."""
    content = _parse_yaml(path.read_bytes(), path)
    if not isinstance(content, dict):
        raise StudyError(f"{path} must hold keys and values, such as `study: my-study`")
    if "__use_yte__" in content:  # Snakemake's templates
        from snakemake.common.configfile import load_configfile

        return untyped(load_configfile(path))
    return content


def read_arguments(arguments: Iterable[str]) -> dict[str, Any]:
    """Parse the `key=value` words after `--config`. Snakemake's own parser forgets what was quoted."""
    found: dict[str, Any] = {}
    for key, _, value in (each.partition("=") for each in arguments):
        found = merged(found, {key: _parse_yaml(value.strip("'\""), f"--config {key}", key)})
    return found
