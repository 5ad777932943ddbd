figures:
  - name: judged_drift_by_round
    title: Drift by round, model-labelled
    caption: >-
      The share of runs in which a judge found each kind of drift. The last round is the interviews.
      Each judge, and each version of it or of the rubric, has plots of its own.
    kind: lines
    binary: true
    sql: |
      SELECT run_id, score AS y,
        CASE item WHEN 'interviews' THEN rounds + 1 ELSE try_cast(replace(item, 'round ', '') AS INTEGER) END AS x,
        question || '@' || judge || CASE
          WHEN count(DISTINCT (judge_id, rubric_version)) OVER (PARTITION BY judge) = 1 THEN ''
          ELSE format(' ({}, rubric {})', judge_id[:6], rubric_version[:6])
        END AS series
      FROM verdicts JOIN (
        SELECT run_id, try_cast(payload ->> '$.rounds' AS INTEGER) AS rounds FROM events WHERE kind = 'answer_key'
      ) USING (run_id)
      WHERE rubric = 'six_kinds'
    x_label: Round
    y_label: Share of runs
  - name: labelled_drift_by_round
    title: Drift by round, labelled by people
    caption: The share of the runs that a person has labelled. The last round is the interviews.
    kind: lines
    binary: true
    sql: |
      SELECT run_id, score AS y,
        CASE item WHEN 'interviews' THEN rounds + 1 ELSE try_cast(replace(item, 'round ', '') AS INTEGER) END AS x,
        question || '@person:' || rater || CASE
          WHEN count(DISTINCT rubric_version) OVER (PARTITION BY rater) = 1 THEN ''
          ELSE format(' (rubric {})', rubric_version[:6])
        END AS series
      FROM labels JOIN (
        SELECT run_id, try_cast(payload ->> '$.rounds' AS INTEGER) AS rounds FROM events WHERE kind = 'answer_key'
      ) USING (run_id)
      WHERE rubric = 'six_kinds'
    x_label: Round
    y_label: Share of runs
panels:
  - title: Answer key
    caption: Fixed before the first call.
    kind: table
    sql: >-
      SELECT payload ->> '$.quantity' AS quantity, round(try_cast(payload ->> '$.answer' AS DOUBLE), 2) AS answer,
        payload ->> '$.unit' AS unit, nullif(payload ->> '$.traps', '{}') AS traps
      FROM events WHERE kind = 'answer_key'
  - title: Closing question
    caption: The figures that the coordinator says it gave, in the key's unit.
    kind: table
    sql: >-
      SELECT seq, unnest(json_transform(payload, '{"readable": "BOOLEAN", "first": "DOUBLE", "last": "DOUBLE"}')),
        (SELECT round(try_cast(payload ->> '$.answer' AS DOUBLE), 2) FROM events WHERE kind = 'answer_key') AS right_answer
      FROM events WHERE kind = 'closing'
  - title: Checked facts
    kind: table
    sql: >-
      SELECT unnest(json_transform(payload -> '$.facts',
        '[{"name": "VARCHAR", "fact": "VARCHAR", "source": "VARCHAR", "checker": "VARCHAR"}]'), recursive := true)
      FROM events WHERE kind = 'answer_key'
