-- A text's words, its numbers without marks between thousands, and each character of a script that has no spaces.
CREATE MACRO _qa_words(text) AS regexp_extract_all(
    regexp_replace(lower(strip_accents(text)), '[.,](\d{3})\b', '\1', 'g'),
    '-?\d+(?:[.,/]\d+)*|[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]|\p{Latin}+|[\pL\pM]+'
);

-- Each run without options that did not count as right, with the end of a reply. `has_key` says that most of its
-- agents' last lines hold all the words of a key. The grader has no part in that, so it can point to what the grader misses.
CREATE VIEW qa_misses AS
WITH keys AS (
    SELECT run_id, payload ->> '$.question.answer' AS key,
        [key] || coalesce(payload ->> '$.question.also[*]', []) AS accepted
    FROM events
    WHERE kind = 'question' AND (payload -> '$.question.options') IS NULL AND NOT regexp_full_match(key, '\(?[A-Z]\)?')
), endings AS (
    SELECT run_id, agent, regexp_extract(arg_max(payload ->> 'text', seq), '([^\n]*\S)\s*$', 1) AS ending
    FROM events WHERE kind = 'reply' GROUP BY run_id, agent
), searched AS (
    SELECT run_id, key, agent, ending, list_bool_or([
        len(words) > 0 AND list_has_all(_qa_words(ending), words) FOR words IN [_qa_words(one) FOR one IN accepted]
    ]) AS found
    FROM keys JOIN endings USING (run_id)
)
SELECT run_id, item, key, first(ending ORDER BY found DESC, agent) AS ending, avg(found::INT) > 0.5 AS has_key
FROM searched JOIN metrics USING (run_id) WHERE metric = 'correct' AND value = 0 GROUP BY run_id, item, key;

-- What this environment adds to the view `warnings`.
CREATE VIEW own_warnings AS
WITH examples AS (
    SELECT format('"{}" for the key "{}"', right(min(ending), 120), left(key, 60)) AS example
    FROM qa_misses WHERE has_key GROUP BY item, key ORDER BY item LIMIT 3
)
SELECT 'key_in_wrong_answer' AS kind,
    format('{} of the {} free-text answers that did not count as right contain their key, such as {}. The grader may be '
        'too strict for these questions. Read them in the view qa_misses, and have a judge grade them: '
        'matchrep judge OUT --rubric matches_key model=MODEL', count(*) FILTER (has_key), count(*),
        (SELECT string_agg(example, '; ' ORDER BY example) FROM examples)) AS message
FROM qa_misses HAVING count(DISTINCT item) FILTER (has_key) >= 3 AND avg(has_key::INT) >= 0.2;
