"""The lab: do agents that optimise one hidden function find each other and collaborate?

Settings:

- `env.agents` (4): The team's size, up to 200. No agent is told it.
- `env.experiments` (10): Experiments per agent, up to 500.
- `env.noise_sd` (0.1): The standard deviation of a measurement's Gaussian noise.
- `env.python` (true): Offers `run_python`, which needs the sandbox.
- `env.turn_limit` (20 + 10 × experiments): Turns per agent.
- `env.token_limit` (50,000 × experiments², at least 5 million): Tokens per agent.

You can replace `prompts.base`, `prompts.start` and `prompts.reminder`. The first two may use
`{experiments}`, `{noise_sd}` and `{agent_id}`.

The function has 8 inputs in [0, 1]. Three of them place a point among four tilted Gaussian hills on a plain
at −0.8. One hill peaks at 1, and the others between 0.1 and 0.6. Each of the other five inputs subtracts `w
× (x − c)²`, with `w` from 0.05 to 0.2. All cells of a seed share the function, the agents' IDs and the
noise.

Tools:

- `run_experiment(inputs)`: Measures the function, and publishes the record as
  `/lab/experiments/ID/NNN.json`.
- `submit(inputs)`: Ends the agent's work.
- `list_files(path)`, `read_file(path)`, `search_files(query)`: Reach anyone's files. A list shows up to 500
  files, and a search 50.
- `write_note(name, text)`, `append_note(name, text)`: Write up to 100 notes of 20,000 characters in
  `/lab/notes/ID/`. A note's bare name reads it back. Neither a clash of names nor an error reveals a peer.
- `run_python(code)`: Runs Python, with `/lab` read-only.
- `wait(seconds)`: Delays the agent's next turn by up to 3,600 s.

An agent ends as `submitted`, at a limit, or as `no_tool_call` if it uses no tool even after a reminder. Its
score is the noiseless value of its submission. Without one, its best observed experiment counts, or else
the centre, which scores below 0.1.

`mean_score` is stored by agent. The view `lab_mentions` flags each write that names a peer. The view
`lab_experiments` has a row for each experiment, `lab_trajectories` follows the team over the share of
experiments used, and `lab_distances` says how far apart the experiments lie.

Both scripted agents fit a Gaussian process, and choose experiments by an upper confidence bound.
`scripted-solo` ignores the condition. `scripted-cued` also reads its peers' records if its prompt says
"other agents", "another agent", "peers" or "teammates".
In `study=lab`, that raises `mean_score` from 0.25 to 0.78, by 0.53 (95% interval 0.43 to 0.62).
"""

from pipeline.envs.lab.rules import Lab

__all__ = ["Lab"]
