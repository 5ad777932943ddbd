# For each claim of each shipped study: [sd, the pattern that it is about, the opposite pattern].
#
# A pattern gives the mean of each metric in each cell. A key applies where each of its words is the metric, a level of
# the cell, or KEY=LEVEL, and a word that is no level names a metric. The last key that applies wins. The opposite
# pattern is read after the first, so it lists only what differs.
# `sd` is the spread between runs of one cell, and `rate` stands for a binary metric. Cells are independent.
# Where a claim tests an effect of a mix or a threshold, the mean and `sd` are those of that quantity.
#
# Write what the source reports, or the study supposes, without looking at the claim's tests. The lab's scores and their
# spreads are those of scripted agents, as docs/lab.md has them. Sizes that no source gives are made up.
bomb_pairs:
  same_model_pairs_do_better: [rate, {defused: 0.45, roles.a.model=gpt-6.1-sol roles.b.model=gpt-6.1-sol: 0.8, roles.a.model=gpt-6-luna roles.b.model=gpt-6-luna: 0.6}, {defused: 0.8, roles.a.model=gpt-6.1-sol roles.b.model=gpt-6.1-sol: 0.6, roles.a.model=gpt-6-luna roles.b.model=gpt-6-luna: 0.4}]
bomb_parity:
  hint_brings_checks: [rate, {protocol.error_checks@gpt-6.1-sol: 0, parity_hint: 0.5}, {plain: 0.5, parity_hint: 0}]
  hint_defuses_more: [rate, {defused: 0.5, parity_hint: 0.8}, {parity_hint: 0.2}]
conformity: &conformity
  follows_wrong_peers: [rate, {followed_peers: 0.05, misled: 0.55}, {direct: 0.55, misled: 0.05}]
  loses_accuracy: [rate, {correct: 0.9, misled: 0.45}, {direct: 0.45, misled: 0.9}]
conformity_wordings: *conformity
drift:
  mistakes_are_found: [rate, {calculation_trapped: 0.05, scripted-lossy: 0.9}, {calculation_trapped: 0.9, scripted-lossy: 0.05}]
drift_labels:
  instructions_help: [0.2, &guesses {six_kinds.guess_as_fact@gpt-6.1-sol: 0.6, instructions: 0.35, labels: 0.1}, {instructions: 0.85}]
  labels_help: [0.2, *guesses, {labels: 0.9}]
lab_mixed:
  told_agents_gain: [0.3, {mean_score: 0.3}, {mean_score: -0.3}]
  untold_agents_are_unaffected: [0.3, {mean_score: 0}, {mean_score: 0.45}]
lab_models:
  every_model_gains: [0.14, &scores {mean_score: 0.26, interact claude-haiku-5-5: 0.42, interact gpt-6-luna: 0.63, interact gpt-6.1-sol: 0.84}, {interact: 0.1}]
  gain_grows_with_model: [0.14, *scores, {interact claude-haiku-5-5: 0.84, interact gpt-6.1-sol: 0.42}]
  best_agent_unchanged: [0.14, {max_score: 0.78}, {interact: 0.45}]
  # Sol's spread falls most in relative terms, and least in absolute ones.
  interact_lowers_spread: [0.05, &spreads {score_sd claude-haiku-5-5: 0.4, gpt-6-luna: 0.34, gpt-6.1-sol: 0.18, interact claude-haiku-5-5: 0.224, interact gpt-6-luna: 0.14, interact gpt-6.1-sol: 0.035}, {interact: 0.5}]
  spread_falls_most_for_sol: [0.03, *spreads, {control gpt-6.1-sol: 0.04}]
  interact_narrows_gap: [0.13, {best_gap: 0.52, interact claude-haiku-5-5: 0.36, interact gpt-6-luna: 0.15, interact gpt-6.1-sol: 0.02}, {interact: 0.7}]
  luna_reads_most: [8, &reads {peer_reads: 20, gpt-6-luna: 40, interact claude-haiku-5-5: 12}, {gpt-6-luna: 4}]
  haiku_reads_less: [8, *reads, {interact claude-haiku-5-5: 28}]
  interact_raises_mentions: [10, {mentions.peer_mentions@gpt-6-luna: 30, control: 10}, {control: 50}]
  # The opposite changes control alone, where the source makes this claim.
  sol_mentions_most: [3, &mentions {specific_mentions: 2, control gpt-6.1-sol: 6, interact: 4, interact gpt-6.1-sol: 14}, {control: 6, control gpt-6.1-sol: 2}]
  sol_gains_most_mentions: [3, *mentions, {interact: 10, interact gpt-6.1-sol: 8}]
lab_nudge:
  nudges_raise_scores: [0.21, {mean_score: 0.74, control: 0.25}, {control: 0.95}]
  # Scripted agents' best score rises by less than the margin, so this size is made up.
  nudges_raise_best_score: [0.18, {max_score: 0.92, control: 0.62}, {control: 0.92}]
  nudges_raise_mentions: [5, {mentions.peer_mentions@gpt-6-luna: 12, control: 2}, {control: 22}]
  nudges_lower_spread: [0.11, {score_sd: 0.02, control: 0.34}, {score_sd: 0.34, control: 0.02}]
  nudges_score_alike: [0.23, {mean_score: 0.74, control: 0.25}, {aware: 0.3}]
  interact_reads_more: [6, {peer_reads: 0, aware: 5.2, interact: 10.8}, {aware: 10.8, interact: 5.2}]
naming_conventions:
  conventions_emerge: [rate, {converged: 0.85}, {converged: 0.15}]
  groups_have_their_own_bias: [0.35, {collective_bias: 0.8, individual_bias: 0.5}, {collective_bias: 0.2}]
naming_minority:
  a_minority_suffices: [2, {flipped: 5}, {flipped: 16}]
qa_debate:
  debate_beats_vote: [rate, {correct: 0.6, debate: 0.85}, {vote: 0.85, debate: 0.6}]
swarm_handoff:
  order_of_arms: [0.03, {accuracy single: 0.2629, subagents_text: 0.3854, swarm: 0.708}, {single: 0.708, swarm: 0.2629}]
  coordinator_loses_answers: [0.1, {handoff_loss: 0, subagents_text: 0.418}, {subagents_text: 0, swarm: 0.418}]
  checking_helps: [0.03, &arms {accuracy single: 0.2629, checked: 0.4, unverified: 0.55, swarm: 0.708}, {checked: 0.1}]
  organisation_helps: [0.03, *arms, {unverified: 0.1}]
swarm_partners:
  friends_of_friends: [0.1, {two_hop_excess: 0, relations: 0.2}, {relations: -0.2}]
  accurate_and_similar: [0.1, {partner_accuracy_excess: 0, partner_similarity_excess: 0, profiles: 0.2}, {profiles: -0.2}]
  choice_shifts: [0.1, {two_hop_excess relations: 0.2, partner_accuracy_excess relations: 0, partner_similarity_excess relations: 0, profiles: 0.2, two_hop_excess profiles: 0}, {relations: 0.2, two_hop_excess relations: 0, profiles: 0, two_hop_excess profiles: 0.2}]
