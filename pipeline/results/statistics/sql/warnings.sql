-- Reasons to doubt a study's results. `_found` holds those that executing runs again has shown.

CREATE VIEW _lost AS
SELECT 'lost_pairs' AS kind, p.cell, false AS grave,
    format('{} of {} runs failed or were paused, and their pairs are left out. Long and odd runs are lost first, which '
        'can bias the rest. See runs.error, and then `matchrep resume`.', count(*) FILTER (r.status <> 'complete'),
        count(*)) AS message
FROM _stored_runs r JOIN _kept p USING (run_id) GROUP BY p.cell HAVING bool_or(r.status <> 'complete');

-- By role and model, so that one coordinator is not lost among a hundred workers.
CREATE VIEW _cut_short AS
WITH limited AS (
    SELECT run_id, agent, CASE kind WHEN 'end' THEN payload ->> 'ending' END AS ending FROM events
    WHERE kind = 'end' AND ending IN ('turn_limit', 'token_limit', 'context_overflow', 'refusal')
), counted AS (
    SELECT p.cell, a.role, a.model, count(*) AS agents, count(ending) AS limited, mode(ending ORDER BY ending) AS ending
    FROM _played a JOIN _kept p USING (run_id) LEFT JOIN limited USING (run_id, agent) GROUP BY ALL
)
SELECT 'cut_short' AS kind, cell, false AS grave,
    format('{} of the {} agents in the role {} on {} were ended before they had finished, most by {}. '
        'They are scored as they stood. {}', limited, agents, role, model, ending, CASE ending
            WHEN 'refusal' THEN 'Read those transcripts.'
            WHEN 'context_overflow' THEN 'Give the model a longer context, or shorten the task.'
            ELSE 'Unless that is a rule of the game, raise env.' || ending || '.' END) AS message
FROM counted WHERE limited >= 0.1 * agents;

-- Of the metrics that a study rests on: rates within 5% of one end in every cell, and others that never vary.
-- One that stays at 0 beside a weightier one that varies is taken to count problems, unless a claim rests on it.
CREATE VIEW _flat AS
WITH in_cells AS (
    SELECT metric, cell, count(*) AS n, avg(value) AS mean, min(value) AS low, max(value) AS high FROM _values
    WHERE metric IN (SELECT metric FROM _declared WHERE main UNION SELECT metric FROM _terms)
        OR NOT EXISTS (FROM _declared WHERE main)
    GROUP BY ALL
), overall AS (
    SELECT metric, min(low) = max(high) AS constant, min(low) AS low,
        coalesce(any_value(d.kind) = 'binary', false) AND min(low) >= 0 AND max(high) <= 1 AS is_rate,
        any_value(d.position) AS position, coalesce(any_value(d.main), false) AS main, min(mean) AS lowest, max(mean) AS highest
    FROM in_cells LEFT JOIN _declared d USING (metric) GROUP BY metric
    HAVING min(n) >= 2 AND count(*) = (SELECT count(DISTINCT cell) FROM _values)
)
SELECT 'at_ceiling' AS kind, NULL::BIGINT AS cell, false AS grave,
    CASE WHEN NOT is_rate THEN format('{} is {:g} in every run, so it can show no difference. Check how it is scored, '
            'and how hard the task is.', metric, low)
        WHEN lowest >= 0.95 THEN format('{} is at its ceiling, 95% or more, in every cell, so it has no room to show a '
            'gain. Choose a task that leaves some.', metric)
        ELSE format('{} is at its floor, 5% or less, in every cell, so it has no room to show a drop. Read a transcript '
            'against its score, or choose a task that leaves room.', metric) END AS message
FROM overall o WHERE (is_rate AND (lowest >= 0.95 OR highest <= 0.05)) OR (constant AND NOT (
    low = 0 AND metric NOT IN (SELECT metric FROM _terms)
    AND EXISTS (FROM overall other WHERE NOT other.constant AND (other.position < o.position OR NOT o.main))
));

CREATE VIEW _outdated AS
SELECT 'outdated_metric' AS kind, NULL::BIGINT AS cell, false AS grave, format('{}: {} {}', metric, note, remedy) AS message
FROM _caveats WHERE metric IS NOT NULL;

CREATE VIEW _warnings AS
FROM _found UNION ALL FROM _of_models UNION ALL FROM _cut_short UNION ALL FROM _lost UNION ALL FROM _flat
UNION ALL FROM _outdated UNION ALL FROM _of_mixes;

-- Reasons to doubt the results, each with its remedy. The factor columns are NULL where it concerns all cells.
CREATE VIEW warnings AS
SELECT w.kind, w.message, f.* EXCLUDE (_cell)
FROM (FROM _warnings UNION ALL FROM _of_environment) w LEFT JOIN _levels f ON f._cell = w.cell
ORDER BY w.grave DESC, w.kind, _place(w.cell), w.message;
