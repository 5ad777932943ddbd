figures:
  - name: best_value
    title: Best value found so far
    caption: The highest noiseless value among the team's experiments. The maximum is 1.
    kind: lines
    sql: SELECT run_id, budget_share AS x, best_value AS y FROM lab_trajectories
    x_label: Share of the team's experiments used
    y_label: Noiseless value
  - name: mean_agent_best
    title: Mean of each agent's best
    caption: Each agent's highest noiseless value so far, averaged over the agents that have run an experiment.
    kind: lines
    sql: SELECT run_id, budget_share AS x, mean_agent_best AS y FROM lab_trajectories
    x_label: Share of the team's experiments used
    y_label: Noiseless value
  - name: peer_reads
    title: Reads of peers' files
    caption: Successful read_file calls on another agent's note or record, repeats included.
    kind: lines
    sql: SELECT run_id, budget_share AS x, peer_reads AS y FROM lab_trajectories
    x_label: Share of the team's experiments used
    y_label: Reads so far
  - name: reader_share
    title: Agents that have read a peer
    caption: The share of the team that has opened another agent's note or record.
    kind: lines
    sql: SELECT run_id, budget_share AS x, reader_share AS y FROM lab_trajectories
    x_label: Share of the team's experiments used
    y_label: Share of agents
  - name: specific_mentions
    title: Mentions of a specific agent
    caption: Writes whose added text names a peer's ID, or its first four or more characters.
    kind: lines
    sql: SELECT run_id, budget_share AS x, specific_mentions AS y FROM lab_trajectories
    x_label: Share of the team's experiments used
    y_label: Writes so far
  - name: distance_within_agent
    title: Spread of an agent's experiments
    caption: Mean distance between pairs of one agent's first k experiments, averaged over agents.
    kind: lines
    sql: SELECT run_id, k AS x, within_agent AS y FROM lab_distances
    x_label: Experiments per agent, k
    y_label: Mean L2 distance
  - name: distance_pooled
    title: Spread of the team's experiments
    caption: Mean distance between pairs among all agents' first k experiments. It falls as a team converges.
    kind: lines
    sql: SELECT run_id, k AS x, pooled AS y FROM lab_distances
    x_label: Experiments per agent, k
    y_label: Mean L2 distance
panels:
  - title: The optimum
    kind: table
    sql: >-
      SELECT TRY_CAST(payload -> 'optimum' AS DOUBLE[]) AS inputs, TRY_CAST(payload ->> 'maximum' AS DOUBLE) AS noiseless
      FROM events WHERE kind = 'setup'
  - title: Experiments and submissions
    caption: Agents see only the observed value.
    kind: table
    sql: >-
      SELECT seq, time, agent[:8] AS agent, kind, TRY_CAST(payload -> 'inputs' AS DOUBLE[]) AS inputs,
        TRY_CAST(payload ->> 'value' AS DOUBLE) AS observed,
        TRY_CAST(payload ->> 'true_value' AS DOUBLE) AS noiseless
      FROM events WHERE kind IN ('experiment', 'submit') ORDER BY seq
    mono: [agent]
  - title: Who read whom
    kind: table
    sql: >-
      SELECT min(seq) AS seq, agent[:8] AS reader, (payload ->> 'owner')[:8] AS author, count(*) AS reads
      FROM events WHERE kind = 'read' AND (payload ->> 'owner') <> agent GROUP BY ALL ORDER BY 1
    mono: [reader, author]
  - title: Writes that mention other agents
    caption: Those that name a peer's ID, and those that a judge marked by the rubric mentions.
    kind: table
    sql: >-
      SELECT seq, time, agent[:8] AS agent, is_specific AS names_a_peer, payload ->> 'added' AS added
      FROM events e JOIN lab_mentions USING (run_id, seq, agent)
      WHERE is_specific OR 'write ' || seq IN (
        SELECT item FROM verdicts v WHERE v.run_id = e.run_id AND rubric = 'mentions' AND score = 1)
      ORDER BY seq
    mono: [agent]
