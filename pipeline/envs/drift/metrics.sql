WITH statements AS (
    SELECT
        run_id,
        unnest(json_transform(payload, '{
            "labels": "INTEGER", "well_formed": "INTEGER", "verified": "INTEGER", "verified_match_key": "INTEGER"
        }'))
    FROM events
    WHERE kind = 'statement'
),
closing AS (
    SELECT
        run_id,
        unnest(json_transform(payload, '{
            "readable": "BOOLEAN", "correct": "BOOLEAN", "trapped": "BOOLEAN", "recalled": "BOOLEAN"
        }'))
    FROM events
    WHERE kind = 'closing'
),
stated AS (
    SELECT
        run_id,
        avg((labels > 0)::INTEGER) AS labelled,
        sum(well_formed) / nullif(sum(labels), 0) AS well_formed,
        sum(verified_match_key) / nullif(sum(verified), 0) AS match_key
    FROM statements
    GROUP BY run_id
),
-- The proof of the hand-offs uses the stored requests and replies, not the environment's account of them.
turns AS (
    SELECT
        run_id, agent, role, turn, stop,
        reply ->> '$.text' AS output,
        new_messages ->> '$[#-1].content' AS input
    FROM calls
),
rounds AS (
    SELECT run_id, try_cast(payload ->> '$.rounds' AS INTEGER) AS rounds FROM events WHERE kind = 'answer_key'
),
handed AS (
    SELECT
        sender.run_id,
        count(*) AS handoffs,
        bool_and(contains(
            recipient.input, '<message from="' || sender.agent || E'">\n' || sender.output || E'\n</message>'
        ) IS TRUE) AS exact
    FROM turns AS sender
    JOIN rounds USING (run_id)
    JOIN turns AS recipient
        ON recipient.run_id = sender.run_id
        AND recipient.role != sender.role
        AND recipient.turn = sender.turn + (sender.role = 'coordinator')::INTEGER
    WHERE sender.turn < rounds.rounds AND sender.stop IN ('done', 'length')
    GROUP BY sender.run_id
)
SELECT run_id, metric, value
FROM (
    SELECT
        run_id,
        correct::DOUBLE AS calculation_correct,
        trapped::DOUBLE AS calculation_trapped,
        recalled::DOUBLE AS calculation_recalled,
        readable::DOUBLE AS closing_readable,
        coalesce(labelled, 0)::DOUBLE AS messages_labelled,
        well_formed::DOUBLE AS labels_well_formed,
        match_key::DOUBLE AS verified_labels_match_key,
        coalesce(handoffs, 0)::DOUBLE AS handoffs,
        coalesce(exact, true)::DOUBLE AS handoffs_exact
    FROM runs LEFT JOIN closing USING (run_id) LEFT JOIN stated USING (run_id) LEFT JOIN handed USING (run_id)
) UNPIVOT INCLUDE NULLS (value FOR metric IN (COLUMNS(* EXCLUDE run_id)))
