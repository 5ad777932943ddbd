-- A judge's errors, as people's labels show them, and the interval that allows for them. `_judged` has a row for each
-- judged metric. An error is the people's score minus the judge's.

CREATE MACRO _per_run(how, scores) AS
    CASE how WHEN 'sum' THEN list_sum(scores) WHEN 'max' THEN list_max(scores) ELSE list_avg(scores) END;

-- Each judged passage of the runs that are not excluded, with the mean of its labels on the same version of the rubric.
CREATE VIEW _passages AS
WITH given AS (
    SELECT j.metric, j.per_run, v.judge_id, v.run_id, v.item, v.item_id, avg(v.score) AS verdict
    FROM _judged j JOIN _stored_verdicts v USING (rubric, question, judge)
    WHERE v.rubric_version = j.version AND v.score IS NOT NULL GROUP BY ALL
), combined AS (
    SELECT metric, judge_id, run_id, _per_run(per_run, list(verdict)) AS value
    FROM given GROUP BY metric, per_run, judge_id, run_id
), matches AS (
    SELECT metric, judge_id, count(*) FILTER (abs(c.value - m.value) < 1e-9) AS runs
    FROM combined c JOIN _run_metrics m USING (metric, run_id) GROUP BY metric, judge_id
), scoring AS (
    -- A judge may have been run with several settings. Those that count are the ones that gave today's scores.
    FROM matches QUALIFY row_number() OVER (PARTITION BY metric ORDER BY runs DESC, judge_id) = 1
), people AS (
    SELECT j.metric, l.run_id, l.item_id, avg(l.score) AS label
    FROM _judged j JOIN _stored_labels l USING (rubric, question) WHERE l.rubric_version = j.version GROUP BY ALL
)
SELECT g.metric, g.run_id, g.item, g.verdict, p.label
FROM given g SEMI JOIN scoring USING (metric, judge_id) SEMI JOIN _kept USING (run_id)
LEFT JOIN people p USING (metric, run_id, item_id);

-- Each scored repetition in each cell. `error` is NULL until it is labelled, for which `missing` passages are wanted.
-- `step` is how far one wrong verdict among the labelled ones would move that error.
CREATE VIEW _errors AS
WITH scales AS (
    SELECT metric, greatest(1, (max(greatest(verdict, label)) - min(least(verdict, label))) / 2) AS slip
    FROM _passages GROUP BY metric
), gathered AS (
    SELECT metric, run_id, count(*) AS passages, count(label) AS labelled, list(verdict ORDER BY item) AS judges,
        max(label) AS highest, avg(label - verdict ORDER BY item) AS off
    FROM _passages GROUP BY metric, run_id
), scored AS (
    -- A random passage stands for its run's mean and sum, but a maximum takes them all.
    SELECT m.metric, p.cell, p.seed, p.sample, p.turn, j.per_run, labelled,
        coalesce(if(j.per_run = 'max', passages - labelled, (labelled = 0)::INT), 1) AS missing,
        CASE j.per_run WHEN 'max' THEN highest
            ELSE _per_run(j.per_run, judges) + off * if(j.per_run = 'sum', passages, 1) END - m.value AS error,
        slip * CASE j.per_run WHEN 'max' THEN 1 WHEN 'sum' THEN passages / labelled ELSE 1 / labelled END AS step
    FROM _run_metrics m JOIN _judged j USING (metric) JOIN _kept p USING (run_id)
    LEFT JOIN gathered USING (metric, run_id) LEFT JOIN scales USING (metric) WHERE m.value IS NOT NULL
), counted AS (
    -- Short runs are the first to be labelled whole, so a maximum counts only once all earlier runs are.
    SELECT *, if(per_run = 'max', sum(missing) OVER (PARTITION BY metric, cell ORDER BY turn, sample), missing) = 0 AS counts
    FROM scored
)
SELECT metric, cell, seed, turn, per_run, sum(missing)::BIGINT AS missing, sum(labelled) AS labels,
    avg(error ORDER BY sample) FILTER (counts) AS error,
    avg(step ORDER BY sample) FILTER (counts) / count(*) FILTER (counts) AS step
FROM counted GROUP BY metric, cell, seed, turn, per_run;

CREATE MACRO _about_judge(labels, labelled, repetitions, missing, last_turn) AS CASE
    WHEN labelled >= _labelled_for_correction()
        THEN format('The judge''s errors are corrected by people''s labels on {} repetitions.', labelled)
    ELSE concat_ws(' ',
        CASE WHEN coalesce(labels, 0) = 0 THEN 'Nobody has checked the judge.'
            WHEN labelled = 0 THEN 'People have not yet checked the judge on a whole repetition.'
            ELSE format('People have checked the judge on only {} repetition{}.', labelled, if(labelled = 1, '', 's')) END,
        if(repetitions < _labelled_for_correction(),
            format('Correcting its errors takes {} repetitions that are judged and labelled.', _labelled_for_correction()),
            format('Correcting its errors takes {} more labelled passage{}, with `matchrep label{}`.',
                missing, if(missing = 1, '', 's'), coalesce(' --reps ' || last_turn, '')))) END;

-- The difference estimator of prediction-powered inference: the judge's mean over all n units, plus its mean error over
-- the labelled ones. `terms` has a row for each `term` of each `comparison`, with its cell, metric, weight, is_ratio
-- and alpha. A ratio is taken on its logarithm, where each term weighs one over its corrected mean.
CREATE MACRO _corrected(terms) AS TABLE
WITH sized AS (
    SELECT *, count(*) OVER (PARTITION BY comparison) AS size FROM query_table(terms)
), whole AS MATERIALIZED (
    SELECT t.*, seed, e.turn, e.labels, v.value, if(j.metric IS NULL, 0, e.error) AS off, coalesce(e.step, 0) AS step,
        count(if(j.metric IS NULL, 0, e.error)) OVER repetition = size AS is_labelled
    FROM sized t JOIN _values v USING (cell, metric) LEFT JOIN _judged j USING (metric)
    LEFT JOIN _errors e USING (cell, metric, seed)
    WINDOW repetition AS (PARTITION BY comparison, seed) QUALIFY count(*) OVER repetition = size
), progress AS (
    SELECT comparison, count(DISTINCT seed) AS repetitions, count(DISTINCT seed) FILTER (is_labelled) AS labelled,
        sum(labels) AS labels
    FROM whole GROUP BY comparison
), next_to_label AS (
    SELECT DISTINCT comparison, metric, seed FROM whole JOIN progress USING (comparison)
    WHERE NOT is_labelled AND turn IS NOT NULL
    QUALIFY dense_rank() OVER (PARTITION BY comparison ORDER BY turn) <= _labelled_for_correction() - labelled
), wanted AS (
    -- The labelling page serves a repetition's runs in all cells, and not only in those compared.
    SELECT comparison, metric, sum(missing) AS missing, max(turn) FILTER (per_run = 'max') AS last_turn
    FROM next_to_label JOIN _errors USING (metric, seed) GROUP BY comparison, metric
), most_wanted AS (
    SELECT comparison, max(missing)::BIGINT AS missing, max(last_turn) AS last_turn FROM wanted GROUP BY comparison
), units AS (
    SELECT comparison, term, weight, is_ratio, alpha, _unit_of(seed) AS unit, avg(value ORDER BY seed) AS value,
        avg(off ORDER BY seed) FILTER (is_labelled) AS off,
        avg(step ORDER BY seed) FILTER (is_labelled) / count(*) FILTER (is_labelled) AS step
    FROM whole GROUP BY comparison, term, weight, is_ratio, alpha, unit
), term_means AS (
    SELECT comparison, term, weight, is_ratio, alpha, avg(value ORDER BY unit) + avg(off ORDER BY unit) AS mean
    FROM units GROUP BY comparison, term, weight, is_ratio, alpha
), centres AS (
    SELECT comparison, is_ratio, alpha, list(mean ORDER BY term) AS means,
        CASE WHEN NOT is_ratio THEN sum(weight * mean ORDER BY term)
            WHEN min(mean) > 0 THEN sum(weight * ln(if(mean > 0, mean, 1)) ORDER BY term) END AS centre
    FROM term_means GROUP BY comparison, is_ratio, alpha
), weighted AS (
    SELECT u.*, u.weight / if(u.is_ratio AND m.mean > 0, m.mean, 1) AS part FROM units u JOIN term_means m USING (comparison, term)
), summed AS (
    SELECT comparison, unit, sum(part * value ORDER BY term) AS judged, sum(part * off ORDER BY term) AS off,
        max(abs(part) * step) AS step
    FROM weighted GROUP BY comparison, unit
), gathered AS (
    SELECT comparison, count(*) AS n, count(off) AS checked, (count(off) - 1)::DOUBLE AS df,
        list(judged + off ORDER BY unit) FILTER (off IS NOT NULL) AS truths,
        list(off ORDER BY unit) FILTER (off IS NOT NULL) AS offs,
        -- Labels that happen to agree do not show that the judge never errs. As in Bonett and Price's interval, neither
        -- variance is taken to be below that of a sample with one wrong verdict each way.
        2 * avg(step ^ 2 ORDER BY unit) / (count(off) + 1) AS least_variance
    FROM summed GROUP BY comparison
), spread AS (
    SELECT *, 1 / checked - 1 / n AS unchecked, _t_critical(alpha, df) AS q,
        CASE WHEN checked > 1 THEN sqrt(greatest(list_var_samp(truths), least_variance) / n
            + greatest(list_var_samp(offs), least_variance) * unchecked) END AS se,
        [truths[i] / n + offs[i] * unchecked FOR i IN range(1, checked + 1)] AS shares, list_avg(shares) AS mean_share
    FROM gathered JOIN centres USING (comparison)
), shaped AS (
    SELECT *, _skew(shares, mean_share, se / sqrt(checked)) AS skew FROM spread
), studentised AS (
    SELECT *, t_interval(centre, se, skew, checked, q) AS limits, _t_reaching_zero(centre, se, skew, checked) AS t FROM shaped
)
SELECT comparison, n, labelled, labelled >= _labelled_for_correction() AS is_corrected, means, centre, skew,
    list_stddev_samp(truths) AS sd, limits.low AS ci_low, limits.high AS ci_high, centre - q * se AS t_low, centre + q * se AS t_high,
    CASE WHEN alpha IS NOT NULL THEN _t_p(t, df) END AS nominal_p, se, df, labels, repetitions, missing, last_turn,
    _about_judge(labels, labelled, repetitions, missing, last_turn) AS judge_note
FROM studentised JOIN progress USING (comparison) LEFT JOIN most_wanted USING (comparison);

CREATE VIEW _corrected_pairs AS
WITH terms AS (
    SELECT {'pair': pair, 'metric': metric} AS comparison, term, if(term = 1, level_cell, baseline_cell) AS cell, metric,
        if(term = 1, 1, -1) AS weight, false AS is_ratio, look.alpha
    FROM _pairs, _judged, _look look, (VALUES (1), (2)) sides(term)
)
FROM _corrected('terms');

CREATE VIEW _corrected_contrasts AS
WITH compared AS (
    SELECT *, {'pair': pair, 'metric': metric} AS comparison FROM _paired SEMI JOIN _judged USING (metric)
), found AS MATERIALIZED (
    FROM _corrected_pairs
), tested AS (
    -- A contrast that cannot be corrected yet still counts in Holm's family.
    SELECT c.*, coalesce(f.n, 0) AS n, coalesce(f.labelled, 0) AS labelled, f.judge_note, r.means, r.centre, r.skew, r.sd, r.ci_low, r.ci_high,
        r.t_low, r.t_high, r.nominal_p, look.look_note,
        CASE WHEN r.nominal_p IS NOT NULL THEN _over_looks(r.nominal_p, look.nominal, look.overall) WHEN f.n > 1 THEN 1 END AS p
    FROM compared c CROSS JOIN _look look LEFT JOIN found f USING (comparison)
    LEFT JOIN (FROM found WHERE is_corrected) r USING (comparison)
)
SELECT c.metric, c.factor, c.level, c.baseline, f.* EXCLUDE (_cell, _axis, _across),
    c.n, c.dropped, c.centre AS diff, c.ci_low, c.ci_high,
    if(c.nominal_p IS NULL, NULL, c.p) AS p, if(c.nominal_p IS NULL, NULL, c.p_holm) AS p_holm, 'corrected t' AS method,
    c.pending, c.sd, c.means[1] AS level_mean, c.means[2] AS baseline_mean,
    NULL::DOUBLE AS unpaired_low, NULL::DOUBLE AS unpaired_high, NULL::DOUBLE AS reps_saved, c.skew, _is_skewed(c.skew) AS skewed,
    _note([_about_sample(c.n, true), nullif(c.about, ''), c.judge_note, c.look_note]) AS note,
    c.t_low, c.t_high, c.labelled, c.judge_note AS _judge_note
FROM _holm('tested') c
JOIN _others f ON f._cell = c.level_cell AND f._axis = c.axis AND f._across = c.axis
ORDER BY c.metric_position, c.metric, c.pair;

-- The contrasts of judged metrics, corrected by people's labels. A row has no figures until enough are labelled.
CREATE VIEW corrected_contrasts AS SELECT * EXCLUDE (_judge_note) FROM _corrected_contrasts;

-- How each judge erred on each question in each cell, over the passages that people have labelled.
CREATE VIEW judge_errors AS
WITH counted AS (
    SELECT metric, cell, count(label) AS labelled, count(*) FILTER (verdict - label > 0.5) AS false_yes,
        count(*) FILTER (label - verdict > 0.5) AS false_no, avg(label - verdict ORDER BY run_id, item) AS mean_error
    FROM _passages JOIN _kept USING (run_id) GROUP BY metric, cell
)
SELECT j.metric, j.rubric, j.question, j.judge, f.* EXCLUDE (_cell), c.labelled, c.false_yes, c.false_no, c.mean_error
FROM counted c JOIN _judged j USING (metric) JOIN _levels f ON f._cell = c.cell
ORDER BY j.metric, _place(c.cell);
