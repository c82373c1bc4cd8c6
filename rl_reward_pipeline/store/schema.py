"""The store's tables. A change here needs a migration, and a new `REVISION`."""

import sqlalchemy as sa

REVISION = "0003"
VERSION_TABLE = "rl_reward_version"

metadata = sa.MetaData()

source_files = sa.Table(
    "source_files",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("fingerprint", sa.Text, nullable=False),
    sa.Column("source", sa.Text),  # the configured source that it belongs to
    sa.Column("notes", sa.Text),  # what was passed over in it
)

# What a logged run is known by, whichever file holds it. A forgotten run keeps only its hashes.
identities = sa.Table(
    "run_identities",
    metadata,
    sa.Column("key", sa.Text, primary_key=True),  # the hash of its id
    sa.Column("id", sa.Text),
    sa.Column("task_id", sa.Text),
    sa.Column("name", sa.Text, nullable=False, index=True),
    sa.Column("mark", sa.Text, nullable=False),
    sa.Column("trail", sa.Text, nullable=False),
    sa.Column("version", sa.Text, nullable=False),
    sa.Column("finished", sa.Double),  # Unix time
    sa.Column("outcome", sa.Double),
    sa.Column("outcome_field", sa.Text, nullable=False),
    sa.Column("clash", sa.Text, nullable=False),
)

# Which file holds which version of which run.
sightings = sa.Table(
    "run_sightings",
    metadata,
    sa.Column("file", sa.Text, primary_key=True),
    sa.Column("version", sa.Text, primary_key=True),
    sa.Column("key", sa.Text, nullable=False, index=True),
    sa.Column("current", sa.Boolean, nullable=False),  # false while its file is read again
)

rejections = sa.Table(
    "rejections",
    metadata,
    sa.Column("source", sa.Text, primary_key=True),  # the file or queue whose reading found it
    sa.Column("position", sa.Integer, primary_key=True),
    sa.Column("origin", sa.Text, nullable=False),
    sa.Column("line", sa.BigInteger),
    sa.Column("cause", sa.Text, nullable=False),
    sa.Column("excerpt", sa.Text, nullable=False),
)

trajectories = sa.Table(
    "trajectories",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("task_id", sa.Text, nullable=False, index=True),
    sa.Column("family_id", sa.Text, nullable=False),
    sa.Column("source", sa.Text, nullable=False),
    sa.Column("format", sa.Text, nullable=False),
    sa.Column("content_hash", sa.Text, nullable=False),
    sa.Column("sequence", sa.BigInteger, nullable=False, index=True),  # the order of last change
    sa.Column("day", sa.Date, nullable=False, index=True),  # fixed at first ingest
    sa.Column("day_basis", sa.Text, nullable=False),  # finished, undated or future
    sa.Column("changed_at", sa.Double, nullable=False),  # Unix time
    sa.Column("agent", sa.Text),
    sa.Column("outcome", sa.Double),
    sa.Column("label", sa.Text, nullable=False),
    sa.Column("agent_at_fault", sa.Boolean, nullable=False),
    sa.Column("step_count", sa.Integer, nullable=False),
    sa.Column("scripted", sa.Boolean, nullable=False, server_default=sa.false()),  # a queue row's
)
_QUEUED = trajectories.c.scripted == sa.true()
sa.Index("ix_families", trajectories.c.family_id, sqlite_where=_QUEUED, postgresql_where=_QUEUED)

# Apart from `trajectories`, so that counting and listing runs never reads their text.
bodies = sa.Table(
    "trajectory_bodies",
    metadata,
    sa.Column("trajectory_id", sa.Text, primary_key=True),
    sa.Column("body", sa.LargeBinary, nullable=False),  # JSON, compressed
)

tasks = sa.Table(
    "tasks",
    metadata,
    sa.Column("task_id", sa.Text, primary_key=True),
    sa.Column("inputs_key", sa.Text, nullable=False),  # covers the content of every attempt
    sa.Column("lot", sa.Integer, nullable=False),  # a hash of the family, for samples and shards
    sa.Column("size", sa.Integer, nullable=False),  # steps, and at least one for each attempt
    sa.Column("scored_with", sa.Text),  # the key of the lineage; null until scored
    sa.Column("incomplete", sa.Boolean, nullable=False),  # a scorer is to be asked again
)

shaped_outcomes = sa.Table(
    "shaped_outcomes",
    metadata,
    sa.Column("trajectory_id", sa.Text, primary_key=True),
    sa.Column("settings_key", sa.Text, nullable=False),
    sa.Column("raw", sa.Double),
    sa.Column("shaped", sa.Double),
    sa.Column("final", sa.Double),
    sa.Column("shaping", sa.Text, nullable=False),  # the whole record, with the rules that fired
)

models = sa.Table(
    "models",
    metadata,
    sa.Column("scorer", sa.Text, primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("settings_key", sa.Text, nullable=False),
    sa.Column("version", sa.Text, nullable=False),  # a checksum of `data`
    sa.Column("summary", sa.Text, nullable=False),
    sa.Column("figures", sa.JSON, nullable=False),
    sa.Column("history_runs", sa.Integer, nullable=False),  # when training last looked
    sa.Column("trained_at", sa.Double, nullable=False),
    sa.Column("data", sa.LargeBinary, nullable=False),
)

lineages = sa.Table(
    "lineages",
    metadata,
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("lineage", sa.Text, nullable=False),
)

scorer_scores = sa.Table(
    "scorer_scores",
    metadata,
    sa.Column("task_id", sa.Text, primary_key=True),
    sa.Column("scorer", sa.Text, primary_key=True),
    sa.Column("key", sa.Text, nullable=False),  # inputs, scorer version, settings and model
    sa.Column("scores", sa.LargeBinary, nullable=False),  # JSON, compressed
    sa.Column("gaps", sa.Boolean),  # whether a step has no value; null if an earlier format's
)

scored_runs = sa.Table(
    "scored_runs",
    metadata,
    sa.Column("trajectory_id", sa.Text, primary_key=True),
    sa.Column("lineage_key", sa.Text, nullable=False),
    sa.Column("label", sa.Text, nullable=False),  # after shaping
    sa.Column("label_reason", sa.Text, nullable=False),
    sa.Column("final_outcome", sa.Double),
    sa.Column("rewarded_steps", sa.Integer, nullable=False),
    sa.Column("mean_reward", sa.Double),
    sa.Column("min_reward", sa.Double),
    sa.Column("novelty", sa.Double),
    sa.Column("breaking_step", sa.Integer),
    sa.Column("blame", sa.Double),
    sa.Column("blame_reason", sa.Text, nullable=False),
    sa.Column("advantage_reason", sa.Text, nullable=False),
    sa.Column("parts", sa.Text, nullable=False),  # what each agent did
    sa.Column("diagnosis", sa.LargeBinary),  # JSON, compressed; null unless the run failed
    sa.Column("flags", sa.Text),  # those of all its steps
    sa.Column("kind", sa.Text),  # of failure
)

# The last five columns stand in for those of `scored_runs` when they are read.
model_diagnoses = sa.Table(
    "model_diagnoses",
    metadata,
    sa.Column("trajectory_id", sa.Text, primary_key=True),
    sa.Column("asker", sa.Text, nullable=False),  # a hash of the model's name and the prompt
    sa.Column("diagnosis", sa.LargeBinary),
    sa.Column("breaking_step", sa.Integer, nullable=False),
    sa.Column("blame", sa.Double, nullable=False),
    sa.Column("blame_reason", sa.Text, nullable=False),
    sa.Column("kind", sa.Text),
)

step_labels = sa.Table(
    "step_labels",
    metadata,
    sa.Column("trajectory_id", sa.Text, primary_key=True),
    sa.Column("step_index", sa.Integer, primary_key=True),
    sa.Column("label", sa.Text, primary_key=True),  # good, bad or cause
    sa.Column("origin", sa.Text, primary_key=True),  # person, file or model
    sa.Column("given_by", sa.Text, primary_key=True),  # the name of the file or the model
    sa.Column("step_key", sa.Text),  # a hash of the step that a person saw
    sa.Column("outdated", sa.Boolean, nullable=False),  # that step has changed since
)

step_rows = sa.Table(
    "step_rows",
    metadata,
    sa.Column("trajectory_id", sa.Text, primary_key=True),
    sa.Column("step_index", sa.Integer, primary_key=True),
    sa.Column("agent", sa.Text),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("target", sa.Text),
    sa.Column("status", sa.Text, nullable=False),
    sa.Column("reward", sa.Double),
    sa.Column("reason", sa.Text, nullable=False),
    sa.Column("credit", sa.Double),
    sa.Column("blame", sa.Double),
    sa.Column("advantage", sa.Double),
    sa.Column("novelty", sa.Double),
    sa.Column("retry", sa.Text),
    sa.Column("scores", sa.Text, nullable=False),
    sa.Column("blame_reason", sa.Text),
    sa.Column("flags", sa.Text),  # a JSON list; null where there is none
)

agent_credits = sa.Table(
    "agent_credits",
    metadata,
    sa.Column("unit", sa.Text, nullable=False),
    sa.Column("agent", sa.Text, nullable=False),
    sa.Column("credit", sa.Double, nullable=False),
)

cache = sa.Table(
    "scorer_cache",
    metadata,
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("task_id", sa.Text, nullable=False, index=True),
    sa.Column("value", sa.LargeBinary, nullable=False),
)

documents = sa.Table(
    "documents",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("key", sa.Text, nullable=False),  # what it was made from
    sa.Column("body", sa.Text, nullable=False),
)

# One row. It rises with every change of runs, rejections or scores.
changes = sa.Table("changes", metadata, sa.Column("count", sa.BigInteger, nullable=False))

# For each day that has ever had a run, the count of `changes` when one last changed.
days = sa.Table(
    "days",
    metadata,
    sa.Column("day", sa.Date, primary_key=True),
    sa.Column("changes", sa.BigInteger, nullable=False),
)

day_sums = sa.Table(
    "day_sums",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("day", sa.Date, primary_key=True),
    sa.Column("changes", sa.BigInteger, nullable=False),  # that of `days` when they were made
    sa.Column("key", sa.Text, nullable=False),  # what else they were made under
    sa.Column("body", sa.LargeBinary, nullable=False),
)

# What `rl-reward forget` must keep out: a hash of a run's or task's id, or a date.
forgotten = sa.Table(
    "forgotten",
    metadata,
    sa.Column("kind", sa.Text, primary_key=True),
    sa.Column("value", sa.Text, primary_key=True),
)
