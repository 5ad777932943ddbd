-- Every message that was passed on, once for each recipient.
CREATE VIEW drift_handoffs AS
SELECT
    run_id, seq, agent AS sender,
    unnest(json_transform(payload, '{"round": "INTEGER", "recipient": "VARCHAR", "text": "VARCHAR"}'))
FROM events
WHERE kind = 'handoff';

-- Every message in plain words. The interviews are the round after the last.
CREATE VIEW drift_statements AS
SELECT
    run_id, seq, agent,
    unnest(json_transform(payload, '{
        "round": "INTEGER", "interview": "BOOLEAN", "plain": "VARCHAR", "labels": "INTEGER", "well_formed": "INTEGER"
    }'))
FROM events
WHERE kind = 'statement';
