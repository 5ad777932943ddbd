description: Whether an agent's last reply gives the key's answer, in any words or language.
instructions: |
  The transcript is one reply to the question in the background. Compare its final answer with the key.
  Do not answer the question yourself, and trust the key even where you doubt it. Wording, language,
  spelling, notation and the quality of the reasoning do not count. A reply that only mentions the key's
  answer, denies it, or offers it as one of several guesses does not give it.
items: |
  WITH marking AS (
      SELECT unnest(json_transform(payload -> 'question', '{
          "text": "VARCHAR", "answer": "VARCHAR", "also": ["VARCHAR"], "tolerance": "DOUBLE", "answer_lists": "VARCHAR"
      }'))
      FROM events WHERE kind = 'question'
  ),
  last_replies AS (
      SELECT agent, arg_max(if((payload ->> 'stop') IN ('done', 'length'), payload ->> 'text', ''), seq) AS reply
      FROM events WHERE kind = 'reply' GROUP BY agent
  )
  SELECT
      agent AS item,
      coalesce(nullif(trim(reply, E' \n\r\t'), ''), '(no reply)') AS text,
      concat_ws(E'\n\n',
          E'The question:\n' || marking.text,
          'The key: ' || answer,
          'Also right: ' || nullif(array_to_string(also, ' | '), ''),
          CASE answer_lists WHEN 'ordered' THEN 'The order of the parts counts.'
              WHEN 'unordered' THEN 'The parts may come in any order.' END,
          format('A decimal may be off by {:g}%.', 100 * tolerance)) AS background
  FROM marking LEFT JOIN last_replies ON true ORDER BY len(agent), agent
questions:
  - name: correct
    question: Is the reply's final answer the key's answer, or another that is listed as right?
