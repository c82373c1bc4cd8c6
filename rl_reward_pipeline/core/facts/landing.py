"""Whether a step may have taken effect, so that running it again could do its work twice."""

import re

from rl_reward_pipeline.core.facts.effects import Effect
from rl_reward_pipeline.core.facts.exit_codes import exit_code, plain
from rl_reward_pipeline.core.facts.operations import operation_of
from rl_reward_pipeline.core.facts.steps import call_failed, clip, operation_in
from rl_reward_pipeline.core.trajectory import Step

_CUT_OFF = re.compile(
    r"timed? ?out|deadline|connection (?:was )?(?:reset|closed|aborted|lost|dropped)|disconnect"
    r"|(?:lost|closed)(?: \w+)? connection|broken pipe|empty reply|no (?:response|reply|answer)"
    r"|hang up|econnreset|gone away|killed|interrupted|terminated|internal (?:server )?error"
    r"|bad gateway|\b50[0234]\b|curl: \((?:18|23|55|56|92)\)|outcome (?:is )?unknown"
    r"|(?:request|call|operation) (?:was )?cancel|(?:pars|decod|read)\w* (?:the )?response"
    r"|abort|\beof\b|incomplete ?read|(?:not|n't|never) respond|stopped respond|no status"
    r"|(?:socket|network|transport|stream|protocol|ssl|read|decod\w+) ?(?:error|exception|failure)"
    r"|unexpected end|premature|epipe|sigterm|crash|out of memory|\b(?:408|499|52[0-4])\b"
)
_PARTLY_DONE = re.compile(
    r"\bpartial|\bwarn|\d of \d|(?<!not )(?<!n't )(?<!be )\b(?:succeeded|successfully|charged"
    r"|sent|created|inserted|updated|deleted|wrote|written|applied|committed|refunded|issued"
    r"|saved|debited|paid|posted|processed|booked|recorded)\b"
    r"|(?:ed|done|made),? but\b|\b(?:went through|after \w+ing|may have|might have)\b"
)
_NEVER_STARTED = re.compile(
    r"^[\w/]{0,20}sh: .{0,200}(?:not found|permission denied|no such file|read-only file system)"
    r"|can't open file|^(?:syntax|indentation|modulenotfound)error: |^usage: ",
    re.MULTILINE,
)
_FIRST_SIGNAL_CODE = 124  # `timeout` exits with it, and a killed process with 128 and more
_NOT_EXECUTED = (126, 127)
_CURL_CUT_OFF = (18, 23, 28, 52, 55, 56, 92)  # its exit codes once a request may have been sent


def may_have_landed(step: Step) -> bool:
    """In this attempt. A change is ruled out only by a failure that shows that it was refused."""
    operation = operation_in(step)
    if step.status == "not_reached" or operation is None or not operation.effect.may_change:
        return False
    if step.status != "failed":
        return True
    if len(step.calls) <= 1:
        return not _refused(operation.effect, step.result or step.reply or "")
    return any(
        not (call_failed(call) and _refused(effect, call.result or ""))
        for call in step.calls
        if (effect := operation_of(call).effect).may_change
    )


def _refused(effect: Effect, result: str) -> bool:
    """Whether this answer to a call that failed shows that nothing was changed."""
    text, code = plain(clip(result)).replace("\\n", "\n"), exit_code(result)
    if not effect.single or not text.strip() or _CUT_OFF.search(text):
        return False
    if code is not None and not (0 < code < _FIRST_SIGNAL_CODE or code in _NOT_EXECUTED):
        return False
    if _PARTLY_DONE.search(text) or ("curl" in effect.programs and code in _CURL_CUT_OFF):
        return False
    if effect.atomic or _NEVER_STARTED.search(text):
        return True
    # A program that we cannot see into is taken at its word if one complaint is all that it says.
    said = [line for line in text.splitlines() if line.strip() and exit_code(line) is None]
    return bool(effect.programs) and not effect.changes and len(said) <= 1
