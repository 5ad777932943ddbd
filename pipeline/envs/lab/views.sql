-- Each write to a note, and whether its added text names another agent's ID.
CREATE VIEW lab_mentions AS
WITH team AS (
    SELECT run_id, list(agent) AS ids FROM events WHERE kind = 'spawn' GROUP BY run_id
),
writes AS (
    -- A pasted header is no mention, whoever wrote it first. `agent_5670` and `agent5670` become two words.
    SELECT run_id, seq, agent,
        lower(payload ->> 'added')
            .regexp_replace('\[author: [0-9a-f]{32} \| time: [0-9.]+ s\]', ' ', 'g')
            .replace('_', ' ')
            .regexp_replace('\bagent([0-9a-f]{4})', 'agent \1', 'g') AS added
    FROM events WHERE kind = 'note'
),
words AS (
    -- Numbers go first: 0.5670 and 1.5670e-3; .5670, -5670 and 0,5670; 5670e-3 and 5670%.
    SELECT *,
        added.regexp_replace('[0-9]+\.[0-9]+(e[-+]?[0-9]+)?\b', ' ', 'g')
            .regexp_replace('(^|[^0-9a-z.-])([-+−.]|[0-9]{1,3},)[0-9]+(e[-+]?[0-9]+)?\b', ' ', 'g')
            .regexp_replace('\b[0-9]+(e[-+][0-9]+\b|%)', ' ', 'g')
            .regexp_extract_all('\b[0-9a-f]{4,32}\b') AS hex_words
    FROM writes
)
SELECT run_id, seq, agent,
    len([
        word FOR word IN hex_words
        IF NOT starts_with(agent, word) AND list_bool_or([starts_with(id, word) FOR id IN ids])
    ]) > 0 AS is_specific
FROM words JOIN team USING (run_id);

CREATE VIEW lab_setups AS
SELECT * EXCLUDE (seq, time, agent, kind, payload),
    TRY_CAST(payload ->> 'agents' AS INTEGER) AS team_size,
    TRY_CAST(payload ->> 'experiments' AS INTEGER) AS experiments_each
FROM events WHERE kind = 'setup';

CREATE VIEW lab_experiments AS
SELECT * EXCLUDE (kind, payload),
    TRY_CAST(payload ->> 'number' AS INTEGER) AS number,
    TRY_CAST(payload -> 'inputs' AS DOUBLE[]) AS inputs,
    TRY_CAST(payload ->> 'value' AS DOUBLE) AS observed,
    TRY_CAST(payload ->> 'true_value' AS DOUBLE) AS true_value
FROM events WHERE kind = 'experiment';

-- 41 points a run. A point holds all that happened before the team used more than that share of its
-- experiments, so the last one holds the whole run, however many experiments were left unused.
CREATE VIEW lab_trajectories AS
WITH actions AS (
    SELECT run_id, seq, agent, kind,
        CASE WHEN kind = 'experiment' THEN TRY_CAST(payload ->> 'true_value' AS DOUBLE) END AS true_value,
        kind = 'read' AND (payload ->> 'owner') <> agent AS is_peer_read,
        count(*) FILTER (kind = 'experiment') OVER (PARTITION BY run_id ORDER BY seq) AS used
    FROM events WHERE kind IN ('experiment', 'read', 'note')
),
steps AS (
    SELECT run_id, agent, ceil(40 * used / (team_size * experiments_each))::BIGINT AS step,
        max(true_value) AS best,
        count(*) FILTER (is_peer_read) AS reads,
        count(*) FILTER (is_specific) AS specifics
    FROM actions
        JOIN (SELECT run_id, team_size, experiments_each FROM lab_setups) USING (run_id)
        LEFT JOIN lab_mentions USING (run_id, seq, agent)
    GROUP BY ALL
),
so_far AS (
    SELECT run_id, step,
        max(best) OVER earlier AS best,
        coalesce(sum(reads) OVER earlier, 0) AS reads,
        coalesce(sum(specifics) OVER earlier, 0) AS specifics
    FROM (SELECT run_id, agent, unnest(range(41)) AS step FROM events WHERE kind = 'spawn')
        LEFT JOIN steps USING (run_id, agent, step)
    WINDOW earlier AS (PARTITION BY run_id, agent ORDER BY step)
),
teams AS (
    SELECT run_id, step / 40 AS budget_share,
        max(best) AS best_value,
        round(avg(best), 9) AS mean_agent_best,
        sum(reads)::BIGINT AS peer_reads,
        sum(specifics)::BIGINT AS specific_mentions,
        count(*) FILTER (reads > 0) / count(*) AS reader_share
    FROM so_far GROUP BY run_id, step
)
SELECT * EXCLUDE (team_size, experiments_each) FROM lab_setups JOIN teams USING (run_id);

-- Mean L2 distance between pairs of each agent's first k experiments, or of all that it ran if fewer.
CREATE VIEW lab_distances AS
WITH points AS (
    SELECT run_id, seq, agent, number, inputs FROM lab_experiments
),
pairs AS (
    -- `own` is the agent that ran both experiments of a pair, and NULL for a pair of two agents.
    SELECT a.run_id, CASE WHEN a.agent = b.agent THEN a.agent END AS own,
        greatest(a.number, b.number) AS first_k,
        sum(list_distance(a.inputs, b.inputs)) AS total, count(*) AS n
    FROM points a JOIN points b ON a.run_id = b.run_id AND a.seq < b.seq
    GROUP BY ALL
),
ks AS (
    SELECT run_id, unnest(range(1, experiments_each + 1)) AS k FROM lab_setups
),
by_agent AS (
    SELECT ks.run_id, k, own, sum(total) AS total, sum(n) AS n
    FROM ks LEFT JOIN pairs ON ks.run_id = pairs.run_id AND first_k <= k
    GROUP BY ALL
),
teams AS (
    SELECT run_id, k,
        round(avg(total / n) FILTER (own IS NOT NULL), 9) AS within_agent,
        round(sum(total) / sum(n), 9) AS pooled
    FROM by_agent GROUP BY run_id, k
)
SELECT * EXCLUDE (team_size, experiments_each) FROM lab_setups JOIN teams USING (run_id);
