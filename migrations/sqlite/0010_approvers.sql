-- Who approved an action, or the one whose grant or plan covers it. This only narrows a search:
-- the records say whether the approval stands behind that grant or step.
CREATE TABLE approvers (
    person TEXT NOT NULL,
    action TEXT NOT NULL,
    PRIMARY KEY (person, action)
) STRICT, WITHOUT ROWID;
CREATE INDEX approvers_by_action ON approvers (action, person);

-- Records are canonical, and a quote within a string is escaped, so these patterns are exact.
-- The first member of such a record is its action, and the second its actor.
INSERT INTO approvers
SELECT DISTINCT substr(leaf, 59, 36), substr(leaf, 12, 36) FROM records
WHERE leaf LIKE '%"type":"action.voted"%"verdict":"approve"%';

INSERT INTO approvers
SELECT person, covered.action
FROM (SELECT substr(leaf, 12, 36) AS action,
             CASE WHEN leaf LIKE '%"covered":true%'
                  THEN substr(leaf, instr(leaf, '"plan":"act_') + 8, 36)
                  ELSE (SELECT action FROM grants
                        WHERE id = substr(leaf, instr(leaf, '"grant":"grt_') + 9, 36))
             END AS origin
      FROM records
      WHERE leaf LIKE '%"covered":true%'
         OR leaf LIKE '%"grant":"grt_%"type":"action.submitted"%') AS covered
JOIN approvers ON approvers.action = origin
WHERE TRUE ON CONFLICT DO NOTHING;

-- The record behind each freeze in force, which says who made it and why.
INSERT INTO marks
SELECT 'frozen ' || subject, MAX(record) FROM freezes CROSS JOIN records
WHERE leaf LIKE '%"frozen":true%"subject":"' || subject || '"%"type":"freeze.set"%'
GROUP BY subject ON CONFLICT DO NOTHING;
