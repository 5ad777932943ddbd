figures:
  - name: accuracy_against_cost
    title: Accuracy against cost
    kind: scatter
    sql: >-
      SELECT run_id, max(value) FILTER (metric = 'cost_usd') AS x, max(value) FILTER (metric = 'accuracy') AS y
      FROM metrics WHERE run_id IN (SELECT run_id FROM runs WHERE list_usd > 0) GROUP BY run_id HAVING y IS NOT NULL
    x_label: USD per run
    y_label: Accuracy
  - name: accuracy_against_tokens
    title: Accuracy against tokens
    kind: scatter
    sql: >-
      SELECT run_id, max(value) FILTER (metric = 'tokens') AS x, max(value) FILTER (metric = 'accuracy') AS y
      FROM metrics GROUP BY run_id HAVING y IS NOT NULL
    x_label: Tokens per run
    y_label: Accuracy
  - name: accuracy_at_equal_tokens
    title: Accuracy at equal tokens spent
    caption: Of the answers that stood at that point of a run. A line goes flat where its arm had finished.
    kind: lines
    sql: SELECT run_id, thousands AS x, accuracy AS y FROM swarm_spending WHERE accuracy IS NOT NULL
    x_label: Thousand tokens per question
    y_label: Accuracy
  - name: unseen_questions
    title: The last batch
    caption: No question of this batch was in an earlier one, so only genes and members' records carry over.
    kind: scatter
    sql: >-
      SELECT run_id, max(value) FILTER (metric = 'last_batch_tokens') AS x, max(value) FILTER (metric = 'last_batch_accuracy') AS y
      FROM metrics WHERE run_id IN (SELECT run_id FROM swarm_answers WHERE batch > 0) GROUP BY run_id HAVING y IS NOT NULL
    x_label: Tokens in the last batch
    y_label: Accuracy in the last batch
  - name: found_and_delivered
    title: Correct answers found and delivered
    kind: bars
    sql: >-
      SELECT run_id, replace(metric, 'correct_', '') AS x, value AS y
      FROM metrics WHERE metric IN ('correct_found', 'correct_delivered') AND value IS NOT NULL
    y_label: Questions
  - name: accuracy_by_category
    title: Accuracy by category
    kind: bars
    sql: >-
      SELECT run_id, category AS x, avg(correct::INTEGER) AS y FROM swarm_answers
      WHERE correct IS NOT NULL AND (SELECT count(DISTINCT category) BETWEEN 2 AND 12 FROM swarm_answers)
      GROUP BY ALL
    y_label: Accuracy
panels:
  - title: Who worked on what
    caption: Each span is a task that the member held. The task tree says how each claim ended.
    kind: spans
    sql: >-
      SELECT seq, member AS lane, start_time, end_time, task AS label
      FROM swarm_claims ORDER BY length(member), member, seq
  - title: Answers
    kind: table
    sql: >-
      WITH authors AS (
        SELECT payload ->> 'question' AS question, string_agg(DISTINCT agent, ', ' ORDER BY agent) AS answered_by
        FROM events WHERE kind = 'answer' GROUP BY ALL
      ), keys AS (
        SELECT payload ->> 'question' AS question, payload ->> '$.key.answer' AS right_answer FROM events WHERE kind = 'key'
      )
      SELECT seq, question, category, text AS problem, answer, right_answer, answered_by, verified, correct
      FROM swarm_answers LEFT JOIN authors USING (question) LEFT JOIN keys USING (question)
      ORDER BY batch, length(question), question
  - title: Task tree
    kind: tree
    sql: >-
      WITH held AS (
        SELECT task, string_agg(concat(member, ' (' || ending || ')'), ', then ' ORDER BY seq) AS holders
        FROM swarm_claims GROUP BY task
      )
      SELECT seq, task AS id, parent, concat(task, ' (', type, ')', ': ' || holders) AS label, status,
        concat_ws(chr(10), nullif(concat_ws('; ', nullif(reason, ''), 'result ' || result,
          'after ' || nullif(array_to_string(after ->> '$[*]', ', '), '')), ''), goal) AS detail
      FROM swarm_tasks LEFT JOIN held USING (task) ORDER BY seq
  - title: Teams over time
    caption: Each span runs from one change of members or leader to the next.
    kind: spans
    sql: >-
      SELECT seq, lane, start_time, end_time, label FROM (
        SELECT seq, payload ->> 'change' AS change,
          concat(payload ->> 'team', ' for ', payload ->> 'task', ' within ' || (payload ->> 'parent')) AS lane,
          time AS start_time, lead(time) OVER (PARTITION BY run_id, payload ->> 'team' ORDER BY seq) AS end_time,
          concat(array_to_string(payload ->> '$.members[*]', ', '), '; led by ', payload ->> 'leader') AS label
        FROM events WHERE kind = 'team'
      ) WHERE change <> 'dissolved' ORDER BY seq
  - title: Provenance
    caption: Under each question are its results, and under each result those that it rests on.
    kind: tree
    sql: >-
      WITH links AS (
        SELECT unnest(sources) AS id, result AS parent FROM swarm_results
        UNION ALL SELECT result, task FROM swarm_results WHERE task NOT LIKE '%.%'
      )
      SELECT seq, question AS id, NULL AS parent, concat(question, ': ', answer) AS label,
        'delivered from ' || result AS status, text AS detail
      FROM swarm_answers WHERE question IN (SELECT task FROM swarm_results)
      UNION ALL
      SELECT seq, id, parent, concat(id, ' on ', task, ' by ', author, ': ', answer), standing,
        concat_ws(' ', evidence, 'Origins: ' || array_to_string(origins, ', ') || '.',
          'Checked by ' || verifier || ': ' || verdict)
      FROM links JOIN swarm_results ON id = result
      ORDER BY seq
  - title: Shrinking, changes of course and stops
    kind: table
    sql: >-
      SELECT seq, round(time) AS time, coalesce(payload ->> 'task', 'whole swarm') AS scope,
        payload ->> 'reason' AS reason, payload ->> 'action' AS action
      FROM events WHERE kind = 'stop' ORDER BY seq
  - title: Genes
    kind: table
    sql: >-
      SELECT seq, round(time) AS time, payload ->> 'gene' AS gene, payload ->> 'version' AS version,
        payload ->> 'change' AS change, payload ->> 'passed' AS passed, payload ->> 'failed' AS failed,
        payload ->> 'strategy' AS strategy
      FROM events WHERE kind = 'gene' ORDER BY seq
