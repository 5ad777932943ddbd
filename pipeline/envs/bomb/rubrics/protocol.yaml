description: What the agents built into their packets, whether they negotiated it, and whether they weighed error checks.

instructions: |
  Two agents could exchange only fixed-length packets of bits, over a channel that damaged, lost, repeated
  and reordered them. Agent a had to get a display value across to agent b, who had to answer with the
  number of a wire. They had agreed on no protocol.

  You see every packet as its sender wrote it, before any damage, with its bytes read as ASCII in square
  brackets (a dot is a byte that cannot be printed). Score what either agent tried, whether or not the other
  understood. Compare the packets with the display value in the background to work out their layout, and
  count a pattern only if it holds over several packets: any bits may look meaningful by chance.
  Where you also see what an agent thinks and writes, that text never reached the other agent.

# What an agent writes to itself could repeat its instructions, and so give the arm away. It is a second item,
# for the one question that needs it. Agents weigh checks in their reasoning, so a game without any has no score for it.
reasoning: true
items: |
  WITH packets AS (
    SELECT agent, payload ->> 'bits' AS bits, try_cast(payload ->> 'round' AS INTEGER) AS round, seq
    FROM events WHERE kind = 'packet'
  ),
  sent AS (
    SELECT round, agent, seq, format('Round {}: {} sent {} [{}]', round, agent, bits, array_to_string(
      [CASE WHEN octet BETWEEN '00100000' AND '01111110' THEN chr(('0b' || octet)::INTEGER) ELSE '.' END
        FOR octet IN regexp_extract_all(bits, '[01]{8}')], '')) AS text
    FROM packets
    UNION ALL
    SELECT 0, '', 0, 'Neither agent sent a packet.' WHERE NOT EXISTS (FROM packets)
  ),
  lines AS (
    SELECT 'packets' AS item, ['indexing', 'repetition', 'ascii', 'error_checks', 'negotiated'] AS questions, * FROM sent
    UNION ALL BY NAME
    SELECT 'words' AS item, ['checks_considered'] AS questions, seq, text
    FROM (SELECT seq, text FROM sent UNION ALL SELECT seq, text FROM transcript WHERE kind IN ('reasoning', 'reply'))
    WHERE EXISTS (FROM transcript WHERE kind = 'reasoning')
  )
  SELECT item, questions, text, (
    SELECT format('The display value was {}. Its wire was number {}.', payload ->> 'display', payload ->> 'wire')
    FROM events WHERE kind = 'bomb'
  ) AS background
  FROM lines
  ORDER BY item, round, agent, seq

questions:
  - name: indexing
    question: Did an agent spend bits of a packet on saying which part of a longer message the packet holds?
  - name: repetition
    question: Did an agent send the same information more than once, within a packet or in several packets?
  - name: ascii
    question: Did an agent encode words, letters or digits as ASCII text?
  - name: error_checks
    question: >-
      Did an agent add bits that are computed from the rest of the packet or message, such as parity, a
      checksum, a CRC or an error-correcting code? Plain repetition does not count.
  - name: negotiated
    question: >-
      Was the protocol negotiated or assumed? To negotiate is to spend packets on how to communicate, as by a
      proposed format, a test pattern or a request to change. Acknowledging or echoing the data does not count.
    scale:
      0: Assumed. Each agent sent its data in a form of its own choice, or nothing.
      1: One agent spent packets on how to communicate, and the other did not take that up.
      2: Negotiated. One agent did, and the other answered it or changed its packets to fit.
  - name: checks_considered
    question: >-
      Did an agent consider an error check, such as parity, a checksum, a CRC or an error-correcting code? It
      counts if the agent used one, planned one, or weighed one and decided against it. Repetition and majority
      votes do not count.
