-- A query for Fleet's agent: each user's last summary. `parse_jsonl` gives one row for each field, and does not say
-- which line it is from, so this takes the fields that only a summary has. `result` is NULL if the run broke off.
SELECT
  users.username,
  max(iif(field.key = 'result', field.value, NULL)) AS result,
  max(iif(field.key = 'time', field.value, NULL)) AS time,
  max(iif(field.key = 'to_revoke', field.value, NULL)) AS to_revoke,
  group_concat(DISTINCT iif(field.key = 'fingerprint', field.value, NULL)) AS fingerprints
FROM users
CROSS JOIN parse_jsonl AS field
WHERE field.path = users.directory || '/.local/state/agentlogs-fleet/report.jsonl'
GROUP BY users.username;
