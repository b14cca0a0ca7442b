-- The twin of sqlite/0010_approvers.sql, which says what it all means.

CREATE TABLE approvers (
    person TEXT COLLATE "C" NOT NULL,
    action TEXT COLLATE "C" NOT NULL,
    PRIMARY KEY (person, action)
);
CREATE INDEX approvers_by_action ON approvers (action, person);

INSERT INTO approvers
SELECT DISTINCT substr(leaf, 59, 36), substr(leaf, 12, 36) FROM records
WHERE leaf LIKE '%"type":"action.voted"%"verdict":"approve"%';

INSERT INTO approvers
SELECT person, covered.action
FROM (SELECT substr(leaf, 12, 36) AS action,
             CASE WHEN leaf LIKE '%"covered":true%'
                  THEN substr(leaf, strpos(leaf, '"plan":"act_') + 8, 36)
                  ELSE (SELECT action FROM grants
                        WHERE id = substr(leaf, strpos(leaf, '"grant":"grt_') + 9, 36))
             END AS origin
      FROM records
      WHERE leaf LIKE '%"covered":true%'
         OR leaf LIKE '%"grant":"grt_%"type":"action.submitted"%') AS covered
JOIN approvers ON approvers.action = origin
ON CONFLICT DO NOTHING;

INSERT INTO marks
SELECT 'frozen ' || subject, MAX(record) FROM freezes CROSS JOIN records
WHERE leaf LIKE '%"frozen":true%"subject":"' || subject || '"%"type":"freeze.set"%'
GROUP BY subject ON CONFLICT DO NOTHING;
