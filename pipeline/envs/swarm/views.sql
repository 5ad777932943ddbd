-- The swarm's tasks, each as it last stood.
CREATE VIEW swarm_tasks AS
SELECT
    run_id,
    payload ->> 'task' AS task,
    any_value(payload ->> 'parent') AS parent,
    arg_max(payload ->> 'type', seq) AS type,
    any_value(payload ->> 'goal') AS goal,
    arg_max(payload ->> 'after', seq) AS after,
    arg_max(payload ->> 'status', seq) AS status,
    arg_max(payload ->> 'reason', seq) AS reason,
    arg_max(agent, seq) AS last_claimant,
    count(agent) AS claims,
    arg_max_null(payload ->> 'result', seq) AS result,
    min(seq) AS seq
FROM events
WHERE kind = 'task'
GROUP BY ALL;

-- Each time that a member held a task. `ending` is NULL if it still did when the run ended.
CREATE VIEW swarm_claims AS
SELECT
    run_id,
    payload ->> 'task' AS task,
    agent AS member,
    time AS start_time,
    lead(time) OVER changes AS end_time,
    lead(coalesce(nullif(payload ->> 'reason', ''), replace(payload ->> 'status', 'checking', 'reported')))
        OVER changes AS ending,
    seq
FROM events
WHERE kind = 'task'
WINDOW changes AS (PARTITION BY run_id, payload ->> 'task' ORDER BY seq)
QUALIFY agent IS NOT NULL;

-- The swarm's results, with their sources, independent origins and verdicts.
CREATE VIEW swarm_results AS
WITH verdicts AS (
    SELECT
        run_id,
        payload ->> 'result' AS result,
        agent AS verifier,
        (payload ->> 'passed') = 'true' AS passed,
        payload ->> 'reason' AS verdict,
        payload ->> 'check' AS checked_by
    FROM events
    WHERE kind = 'verdict'
),
reported AS (
    SELECT
        run_id,
        payload ->> 'result' AS result,
        payload ->> 'task' AS task,
        agent AS author,
        time,
        payload ->> 'answer' AS answer,
        payload ->> 'evidence' AS evidence,
        payload ->> '$.parents[*]' AS sources,
        payload ->> '$.origins[*]' AS origins,
        seq
    FROM events
    WHERE kind = 'result'
)
SELECT
    reported.*,
    CASE WHEN passed THEN 'verified' WHEN NOT passed THEN 'rejected' ELSE 'unverified' END AS standing,
    verifier,
    verdict,
    checked_by
FROM reported LEFT JOIN verdicts USING (run_id, result);

-- Whether each answer is right. NULL for a problem with no key.
CREATE VIEW swarm_grades AS
WITH keys AS MATERIALIZED (
    SELECT run_id, payload ->> 'question' AS question, (payload -> 'key')::VARCHAR AS key FROM events WHERE kind = 'key'
), answers AS MATERIALIZED (
    SELECT run_id, seq, payload ->> 'question' AS question, payload FROM events WHERE kind IN ('answer', 'delivered')
)
SELECT run_id, seq, grade(key, payload ->> 'answer') AS is_right
FROM answers LEFT JOIN keys USING (run_id, question);

-- Every question of every arm, with its final answer.
CREATE VIEW swarm_answers AS
SELECT
    run_id,
    payload ->> 'question' AS question,
    max(TRY_CAST(payload ->> 'batch' AS INTEGER)) AS batch,
    any_value(payload ->> 'category') AS category,
    any_value(payload ->> 'text') AS text,
    arg_max(payload ->> 'answer', seq) FILTER (kind = 'delivered') AS answer,
    arg_max(payload ->> 'result', seq) FILTER (kind = 'delivered') AS result,
    arg_max((payload ->> 'verified') = 'true', seq) FILTER (kind = 'delivered') AS verified,
    CASE WHEN bool_or((payload ->> 'keyed') = 'true') THEN
        coalesce(arg_max(is_right, seq) FILTER (kind = 'delivered'), false)
    END AS correct,
    bool_or(is_right) AS found,
    max(seq) AS seq
FROM events LEFT JOIN swarm_grades USING (run_id, seq)
WHERE kind IN ('question', 'answer', 'delivered')
GROUP BY ALL;

-- Accuracy at equal tokens: of the answers that stood when each batch had spent so many thousand per question.
-- The swarm's best-supported result stands, since that is what it delivers if it is stopped.
CREATE VIEW swarm_spending AS
WITH own AS MATERIALIZED (
    SELECT run_id, seq, agent, kind, payload,
        CASE kind WHEN 'reply' THEN TRY_CAST(payload ->> 'turn' AS INTEGER) END AS turn,
        coalesce(payload ->> 'question', payload ->> 'task') AS question,
        count(*) FILTER (kind = 'batch') OVER (PARTITION BY run_id ORDER BY seq) AS batch
    FROM events WHERE kind IN ('question', 'answer', 'delivered', 'result', 'verdict', 'reply', 'batch')
), metered AS MATERIALIZED (
    SELECT own.*, coalesce(sum(input_tokens + output_tokens) OVER (PARTITION BY run_id, batch ORDER BY seq), 0) AS spent,
        count(*) FILTER (kind = 'question') OVER (PARTITION BY run_id, batch) AS asked
    FROM own LEFT JOIN calls USING (run_id, agent, turn)
), graded AS (
    SELECT run_id, question, payload ->> 'answer' AS answer, is_right
    FROM own JOIN swarm_grades USING (run_id, seq) WHERE kind = 'answer'
), reported AS (
    SELECT run_id, payload ->> 'result' AS result, payload ->> 'answer' AS answer FROM own WHERE kind = 'result'
), changes AS (
    SELECT m.run_id, m.question, m.seq, m.spent / m.asked AS spent, coalesce(r.answer, m.payload ->> 'answer') AS answer
    FROM metered m LEFT JOIN reported r ON r.run_id = m.run_id AND r.result = (m.payload ->> '$.best.result')
    WHERE m.kind IN ('delivered', 'result', 'verdict')
), marks AS (
    SELECT unnest([1, 2, 3, 5, 10, 20, 30, 50, 100]) AS thousands
), standing AS (
    SELECT run_id, question, thousands, arg_max(is_right, seq) AS is_right
    FROM changes JOIN graded USING (run_id, question, answer) JOIN marks ON spent <= 1000 * thousands
    GROUP BY ALL
)
SELECT run_id, thousands,
    CASE WHEN bool_and((payload ->> 'keyed') = 'true') THEN avg(coalesce(is_right, false)::INTEGER) END AS accuracy
FROM own CROSS JOIN marks LEFT JOIN standing USING (run_id, question, thousands)
WHERE kind = 'question'
GROUP BY ALL;
