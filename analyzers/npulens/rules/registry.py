"""Finds the rules of this package, runs them and ranks what they find."""

import importlib
import pkgutil
from functools import cache, partial

from npulens import rules
from npulens.model.finding import Finding
from npulens.model.settings import Settings
from npulens.model.spare_cores import EVENT_BYTES, side_by_side
from npulens.model.structs import replace
from npulens.rules.rule import Evidence, Rule


@cache
def all_rules() -> dict[str, Rule]:
    names = [module.name for module in pkgutil.iter_modules(rules.__path__)]
    modules = [importlib.import_module(f"{rules.__name__}.{name}") for name in names]
    return {module.RULE.id: module.RULE for module in modules if hasattr(module, "RULE")}


def find(evidence: Evidence, settings: Settings) -> tuple[Finding, ...]:
    def check(rule: Rule) -> list[Finding]:
        chosen = settings.rules.get(rule.id, {})
        if not chosen.get("enabled", True) or not all(need.is_met(evidence.costs) for need in rule.needs):
            return []
        thresholds = {name: chosen.get(name, each.default) for name, each in rule.thresholds.items()}
        return list(rule.check(replace(evidence, thresholds=thresholds)))

    jobs = [partial(check, rule) for rule in all_rules().values()]
    findings = [each for found in side_by_side(jobs, EVENT_BYTES * len(evidence.run.events)) for each in found]
    kept = [finding for finding in findings if _worth(finding) >= evidence.floor]
    return tuple(sorted(kept, key=lambda finding: (finding.severity != "warning", -_worth(finding))))


def _worth(finding: Finding) -> float:
    return finding.at_stake if finding.gain is None else finding.gain


def page_of(rule: Rule) -> str:
    """The rule's section of docs/rules.md."""
    lines = [f"## {rule.id}", "", rule.page.strip(), "", f"Needs {' and '.join(need.meaning for need in rule.needs)}."]
    if rule.thresholds:
        lines += ["", "| Option | Default | Meaning |", "|---|---|---|"]
        lines += [f"| `{name}` | {each.default:g} | {each.meaning} |" for name, each in rule.thresholds.items()]
    return "\n".join(lines) + "\n"
