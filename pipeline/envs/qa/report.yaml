panels:
  - title: Answers
    caption: The last line of each agent's last reply.
    kind: table
    sql: |
      WITH last_replies AS (
        SELECT max(seq) AS seq, agent, arg_max(payload ->> 'text', seq) AS reply FROM events WHERE kind = 'reply' GROUP BY agent
      )
      SELECT r.seq, r.agent, regexp_extract(reply, '([^\n]*\S)\s*$', 1) AS answer,
        payload ->> '$.question.answer' AS right_answer
      FROM last_replies r, events WHERE kind = 'question' ORDER BY length(r.agent), r.agent
