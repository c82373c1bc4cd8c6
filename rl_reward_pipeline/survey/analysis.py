"""Everything that the code of one checkout shows."""

from dataclasses import replace

from rl_reward_pipeline.core.hashing import digest
from rl_reward_pipeline.survey import adoption, notes
from rl_reward_pipeline.survey.architecture import describe
from rl_reward_pipeline.survey.candidates import code_by_technique, code_for_target
from rl_reward_pipeline.survey.evidence import decide, find_hits
from rl_reward_pipeline.survey.findings import (
    CODE_FEATURES,
    EFFORT,
    READINESS,
    Analysis,
    Cell,
    Checkout,
)
from rl_reward_pipeline.survey.index import CodeIndex
from rl_reward_pipeline.survey.rulebook import Rulebook
from rl_reward_pipeline.survey.settings import SurveySettings
from rl_reward_pipeline.survey.snapshot import read_snapshot

VERSION = 2


def analysis_key(checkout: Checkout, settings: SurveySettings, rulebook: Rulebook) -> str:
    used = settings.model_dump(mode="json", include={"targets", "max_file_kilobytes"})
    return digest(VERSION, checkout, used, rulebook.fingerprint())


def analyse(checkout: Checkout, settings: SurveySettings, rulebook: Rulebook) -> Analysis:
    index = CodeIndex(read_snapshot(checkout, settings), rulebook.layout)
    hits_by_rule = find_hits(index, rulebook)
    hits = [hit for found in hits_by_rule.values() for hit in found]
    techniques = code_by_technique(hits, index)
    signs = adoption.find_signs(index)
    to_adapt = [code[0] for code in techniques.values()]
    features: dict[str, Cell] = {row: decide(row, hits_by_rule, rulebook) for row in CODE_FEATURES}
    features[READINESS] = adoption.readiness(signs)
    features[EFFORT] = adoption.effort(index, rulebook.layout, signs, to_adapt)
    readings = notes.readings_of(index, rulebook)
    no_code = [] if index.modules else ["no Python code to read, so the first five rows are no"]
    analysis = Analysis(
        key=analysis_key(checkout, settings, rulebook),
        checkout=checkout,
        features=features,
        architecture=describe(index, hits_by_rule, rulebook.layout),
        techniques=techniques,
        candidates={
            target.name: code_for_target(target, hits, index, rulebook)
            for target in settings.targets
        },
        notes=tuple(notes.attach(note, each, index) for each in readings for note in each.notes),
        expectations=tuple(
            notes.look_for(item, index) for each in readings for item in each.expected
        ),
        licence=adoption.licence_name(index, signs),
        missing_signs=tuple(adoption.missing(signs)),
        problems=(*index.snapshot.problems, *index.problems, *no_code),
    )
    cited = () if checkout.is_hosted else analysis.citations()
    return replace(analysis, excerpts=index.snapshot.excerpts(cited))
