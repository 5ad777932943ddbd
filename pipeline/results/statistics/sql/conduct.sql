-- What the language models' replies say about a study's set-up. Scripted agents, people and excluded runs are left out.

CREATE VIEW _model_calls AS
SELECT p.cell, p.seed, c.run_id, c.agent, c.model_id, c.model_version, c.stop,
    NOT c.text_only AND any_value(c.tools) OVER (PARTITION BY c.run_id, c.agent, c.context) <> '[]' AS offered
FROM calls c JOIN _kept p USING (run_id) WHERE c.model_id <> 'human' AND c.model_id NOT LIKE 'scripted-%';

-- One row per cell and model.
CREATE VIEW _conduct AS
WITH asked AS (
    SELECT cell, run_id, agent, any_value(model_id) AS model_id, count(*) AS replies,
        count(*) FILTER (stop = 'length') AS cut, count(*) FILTER (offered) AS offered
    FROM _model_calls GROUP BY cell, run_id, agent
), acted AS (
    SELECT run_id, agent, count(*) FILTER (kind = 'tool') AS tool_calls,
        count(*) FILTER (CASE WHEN kind = 'tool' THEN NOT (payload ->> 'ok')::BOOLEAN END) AS invalid,
        min(CASE WHEN kind = 'tool' THEN if((payload ->> 'ok')::BOOLEAN, NULL, payload ->> 'output') END) AS complaint,
        count(*) FILTER (CASE WHEN kind = 'reply' THEN json_array_length(payload, 'calls') = 0 AND regexp_matches(
            payload ->> 'text', '<\|?(tool_call|function|invoke|python_tag)|\[TOOL_CALLS\]|"(arguments|parameters)"\s*:'
        ) END) AS as_text
    FROM events WHERE kind IN ('reply', 'tool') GROUP BY run_id, agent
)
SELECT cell, model_id, sum(replies) AS replies, sum(cut) AS cut, sum(offered) AS offered,
    sum(tool_calls) AS tool_calls, sum(invalid) AS invalid, min(complaint) AS complaint,
    sum(if(offered > 0, as_text, 0)) AS as_text
FROM asked JOIN acted USING (run_id, agent) GROUP BY cell, model_id;

-- A warning is `grave` if it holds for the model in all of `cells` together, and leaves nothing worth paying for.
CREATE MACRO _of_models_in(cells) AS TABLE
WITH judged AS MATERIALIZED (
    SELECT *,
        sum(tool_calls) OVER model = 0 AND (sum(as_text) OVER model > 0 OR sum(offered) OVER model >= 10) AS no_tool_works,
        sum(invalid) OVER model >= greatest(10, 0.9 * sum(tool_calls) OVER model) AS no_call_works,
        sum(cut) OVER model >= greatest(4, 0.8 * sum(replies) OVER model) AS all_cut
    FROM _conduct WHERE cells IS NULL OR list_contains(cells, cell) WINDOW model AS (PARTITION BY model_id)
), versions AS (
    SELECT model_id, model_version, count(*) AS calls, min(seed) AS low, max(seed) AS high
    FROM _model_calls WHERE model_version <> '' GROUP BY ALL
)
SELECT 'no_tool_calls' AS kind, cell, no_tool_works AS grave,
    if(as_text > 0,
        format('{} wrote a tool call as text in {} of {} turns, so the tool never ran. Switch on the server''s parser of '
            'tool calls, or give model.tools=json.', model_id, as_text, offered),
        format('{} called no tool in the {} turns that offered some. Read a transcript. If the model or its server '
            'lacks tool calls, give model.tools=json.', model_id, offered)) AS message
FROM judged WHERE offered > 0 AND (tool_calls = 0 OR as_text >= 0.2 * offered)
UNION ALL
SELECT 'invalid_calls', cell, no_call_works,
    format('{} of the {} tool calls of {} were refused, as with "{}". Make the tools'' docstrings clearer, '
        'or try another model.', invalid, tool_calls, model_id, left(complaint, 200))
FROM judged WHERE invalid >= 3 AND invalid > tool_calls / 2
UNION ALL
SELECT 'truncated', cell, all_cut,
    format('{} of the {} replies of {} were cut at max_tokens, and count as the model''s own failures. '
        'Raise model.max_tokens, with another out=.', cut, replies, model_id)
FROM judged WHERE cut >= 0.02 * replies
UNION ALL
SELECT 'model_changed', NULL, false,
    format('{} answered as {}, so a difference may be due to that. Name a dated version, or group by calls.model_version.',
        model_id, string_agg(format('{} in {} calls (seeds {} to {})', model_version, calls, low, high), ' and ' ORDER BY model_version))
FROM versions GROUP BY model_id HAVING count(*) > 1;

CREATE VIEW _of_models AS FROM _of_models_in(NULL::BIGINT[]);
