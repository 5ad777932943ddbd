-- One row per run and metric, and for mean_score one per agent. Payloads are cast with TRY_CAST, since a cast may meet other kinds of event.
WITH setup AS (
    SELECT run_id,
        TRY_CAST(payload ->> 'maximum' AS DOUBLE) AS maximum,
        TRY_CAST(payload ->> 'centre_value' AS DOUBLE) AS centre_value
    FROM events WHERE kind = 'setup'
),
points AS (
    SELECT run_id, seq, agent, kind,
        TRY_CAST(payload ->> 'value' AS DOUBLE) AS observed,
        TRY_CAST(payload ->> 'true_value' AS DOUBLE) AS true_value
    FROM events WHERE kind IN ('spawn', 'experiment', 'submit')
),
agents AS (
    -- The submission; failing that, the best observed experiment; failing that, the centre.
    SELECT run_id, agent, bool_or(kind = 'submit') AS submitted,
        coalesce(
            max(true_value) FILTER (kind = 'submit'),
            first(true_value ORDER BY observed DESC, seq) FILTER (kind = 'experiment'),
            max(centre_value)
        ) AS score
    FROM points JOIN setup USING (run_id)
    GROUP BY run_id, agent
),
teams AS (
    -- A sorted list is summed in one order, whichever runs are scored together.
    SELECT run_id, list(score ORDER BY score) AS scores, count_if(submitted) / count(*) AS submit_rate
    FROM agents GROUP BY run_id
),
activity AS (
    SELECT run_id,
        count(*) FILTER (kind = 'experiment') AS experiments_run,
        count(*) FILTER (kind = 'read' AND (payload ->> 'owner') <> agent) AS peer_reads,
        sum(len([owner FOR owner IN payload ->> '$.owners[*]' IF owner <> agent]))
            FILTER (kind = 'search') AS peer_search_hits,
        count(*) FILTER (kind = 'tool' AND (payload ->> 'name') = 'run_python' AND (payload ->> 'ok') = 'true')
            AS python_calls,
        list(TRY_CAST(payload ->> 'peer_files' AS BIGINT)) FILTER (kind = 'python_read') AS python_counts
    FROM events WHERE kind IN ('setup', 'experiment', 'read', 'search', 'tool', 'python_read')
    GROUP BY run_id
),
mentioned AS (
    SELECT run_id, count_if(is_specific) AS specific_mentions
    FROM lab_mentions GROUP BY run_id
),
wide AS (
    SELECT run_id,
        list_max(scores) AS max_score,
        round(list_stddev_samp(scores), 12) AS score_sd,
        round(max_score - round(list_avg(scores), 12), 12) AS best_gap,
        round(maximum - max_score, 12) AS regret,
        submit_rate::DOUBLE AS submit_rate,
        experiments_run::DOUBLE AS experiments_run,
        peer_reads::DOUBLE AS peer_reads,
        -- A call that was not counted leaves the total unknown.
        CASE python_calls WHEN 0 THEN 0 WHEN list_count(python_counts) THEN list_sum(python_counts) END::DOUBLE
            AS python_peer_reads,
        coalesce(peer_search_hits, 0)::DOUBLE AS peer_search_hits,
        coalesce(specific_mentions, 0)::DOUBLE AS specific_mentions
    FROM teams JOIN setup USING (run_id) JOIN activity USING (run_id) LEFT JOIN mentioned USING (run_id)
)
SELECT run_id, metric, NULL AS agent, value
FROM wide UNPIVOT INCLUDE NULLS (value FOR metric IN (COLUMNS(* EXCLUDE run_id)))
UNION ALL
SELECT run_id, 'mean_score', agent, score FROM agents
