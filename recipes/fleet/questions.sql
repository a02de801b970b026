-- For DuckDB. It loads every collected report, however they are split into files, and however often each was shipped.
--
--   SET VARIABLE reports = 'collected/**/*.jsonl';
--   .read questions.sql
--   FROM spread;                  -- which key is on how many laptops?
--   FROM reached('3f2a…');        -- did the key with this fingerprint ever reach an agent?
--   FROM live;                    -- what is live, and where?
--   FROM silent(INTERVAL 7 DAY);  -- which machines have stopped reporting?

CREATE OR REPLACE TABLE lines AS
SELECT DISTINCT * FROM read_ndjson(getvariable('reports'), ignore_errors = true, columns = {
  type: 'VARCHAR', host: 'VARCHAR', "user": 'VARCHAR', time: 'TIMESTAMP', id: 'VARCHAR', fingerprint: 'VARCHAR',
  rule: 'VARCHAR', class: 'VARCHAR', confidence: 'VARCHAR', status: 'VARCHAR', checked: 'TIMESTAMP', agents: 'VARCHAR',
  first_seen: 'TIMESTAMP', path: 'VARCHAR', reason: 'VARCHAR', result: 'VARCHAR', lines: 'BIGINT', partial: 'BOOLEAN',
  key_id: 'VARCHAR'
})
WHERE host IS NOT NULL;

-- A run is whole if its summary has arrived, with as many lines as that counts.
CREATE OR REPLACE TABLE runs AS
SELECT host, "user", time, max(result) AS result, max(key_id) AS key_id,
  coalesce(count(*) >= max(lines) AND NOT bool_or(partial), false) AS is_whole
FROM lines GROUP BY ALL;

CREATE OR REPLACE VIEW last_whole_runs AS
SELECT host, "user", max(time) AS time FROM runs WHERE is_whole GROUP BY ALL;

-- A broken run can show a secret, and cannot show that one has gone. So this is the last whole run and all after it.
CREATE OR REPLACE VIEW secrets AS
SELECT lines.* FROM lines LEFT JOIN last_whole_runs AS whole USING (host, "user")
WHERE type IN ('leak', 'removed') AND class = 'secret' AND confidence <> 'low'
  AND (whole.time IS NULL OR lines.time >= whole.time);

CREATE OR REPLACE VIEW spread AS
SELECT fingerprint, min(rule) AS rule, count(DISTINCT host) AS laptops, count(DISTINCT (host, "user")) AS accounts
FROM secrets WHERE fingerprint IS NOT NULL GROUP BY fingerprint ORDER BY laptops DESC, fingerprint;

CREATE OR REPLACE MACRO reached(wanted) AS TABLE
SELECT host, "user", arg_max(agents, time) AS agents, min(first_seen) AS first_seen, max(time) AS last_reported
FROM lines WHERE fingerprint = lower(wanted) GROUP BY ALL ORDER BY ALL;

-- A key is live if the latest answer of its issuer, on any machine, says so. Then it is live wherever it is.
CREATE OR REPLACE VIEW live AS
WITH verdicts AS (
  SELECT fingerprint, arg_max(status, checked) AS status, max(checked) AS checked
  FROM lines WHERE status IN ('live', 'dead') GROUP BY fingerprint
)
SELECT DISTINCT fingerprint, rule, host, "user", verdicts.checked
FROM secrets JOIN verdicts USING (fingerprint) WHERE verdicts.status = 'live' ORDER BY ALL;

-- `last_whole` is NULL for a machine whose runs have all broken. One that has never reported is in no report.
CREATE OR REPLACE MACRO silent(span) AS TABLE
SELECT host, "user", max(time) FILTER (is_whole) AS last_whole, max(time) AS last_heard
FROM runs GROUP BY ALL
HAVING last_whole IS NULL OR last_whole < make_timestamp(epoch_us(now())) - span ORDER BY ALL;
