"""The `swarm` arm. Members make every decision through tools; this package enforces the rules.

Tasks: Members are recruited while there is open work, and each claims one task at a time. A task is to
`execute` a question or a part of one, `aggregate` parts, revise a `plan`, `verify` an answer or `review` a
draft. A route is one of several independent attempts. A claim lapses after `env.claim_seconds` without new
work. A member whose context is full writes a memo, and goes on from that.

Verification: A verifier solves the task itself, without seeing other answers. An answer is verified once at
least two members have reached it independently, and more than have reached any other. A disagreement is a
`conflict` event, and calls for another check. An answer does not count if its author had read an earlier
one or heard from that one's author, but a hint in a note is not traced. Members that share a model can
share its errors, so agreement is no proof. While spending runs ahead of the questions begun, checks and
further routes wait.

Within a run, numbers and options are compared by the simple rules in `pipeline.questions.bare_grading`. For
other answers, a member that has committed to its own says whether an earlier one means the same. Metrics
come from the full grader, which the stock DuckDB shell lacks.

Review: Where problems have no key, as in `solve`, a member says whether it reports a `value`, an `argument`
or `writing`. Once anyone names one of the last two, agreement no longer counts. Another member reads the
draft, and rules on each step of an argument, or on each standard for a text. The first author proposes the
standards, reviewers add to them, and later drafts must meet them all. A draft passes only if every point
holds, and otherwise goes back with its faults.

Teams: A task with two unfinished parts may have a team. Its leader organises the parts, but has no say over
results. A majority, its own vote or `env.tenure_seconds` replaces the leader. Messages and splits are
rationed.

Stopping: A stopped question delivers its best-supported answer as unverified. The `stop` event gives the
reason:

- `no_new_evidence`: after `env.stall_turns` idle turns per member the swarm halves, and then stops. A task
  stops after `env.patience` fruitless claims.
- `repeating_direction`: three turns were alike, so the task goes to another member.
- `failed_verification`: no answer is verified after `env.attempts` checks.
- `allowance_spent`: the swarm halves at 90%. One question may use the allowance of 8.

A gene enters the library when the result that it came from is verified, and is retired or rolled back if
its uses keep failing. Each task shows the two best genes, ranked by their record and by BM25 word overlap.
"""
