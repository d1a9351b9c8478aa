PRAGMA application_id = 1346455379;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE cases (
    id INTEGER PRIMARY KEY, query TEXT NOT NULL, speaker TEXT NOT NULL,
    conversation INTEGER NOT NULL
);
INSERT INTO "cases" VALUES(0,'query 0','Ana',0);
INSERT INTO "cases" VALUES(1,'query 1','Ana',1);
CREATE TABLE questions (
    rater INTEGER, position INTEGER, task TEXT NOT NULL, case_id INTEGER NOT NULL,
    reply TEXT NOT NULL, label INTEGER, time TEXT, PRIMARY KEY (rater, position)
) WITHOUT ROWID;
INSERT INTO "questions" VALUES(1,1,'relevance',0,'bad',0,'2027-01-04T17:03:54Z');
INSERT INTO "questions" VALUES(1,2,'relevance',1,'good',2,'2027-01-04T17:03:54Z');
INSERT INTO "questions" VALUES(1,3,'relevance',0,'good',2,'2027-01-04T17:03:54Z');
INSERT INTO "questions" VALUES(1,4,'relevance',1,'bad',0,'2027-01-04T17:03:54Z');
INSERT INTO "questions" VALUES(1,5,'persona',0,'good',NULL,NULL);
INSERT INTO "questions" VALUES(1,6,'persona',0,'bad',NULL,NULL);
INSERT INTO "questions" VALUES(1,7,'persona',1,'bad',NULL,NULL);
INSERT INTO "questions" VALUES(1,8,'persona',1,'good',NULL,NULL);
CREATE TABLE raters (id INTEGER PRIMARY KEY, token TEXT NOT NULL);
INSERT INTO "raters" VALUES(1,'first-link');
CREATE TABLE replies (system TEXT NOT NULL, case_id INTEGER NOT NULL, reply TEXT NOT NULL);
INSERT INTO "replies" VALUES('a',0,'good');
INSERT INTO "replies" VALUES('b',0,'bad');
INSERT INTO "replies" VALUES('a',1,'good');
INSERT INTO "replies" VALUES('b',1,'bad');
CREATE TABLE speakers (id TEXT PRIMARY KEY, name TEXT NOT NULL, lines TEXT NOT NULL);
INSERT INTO "speakers" VALUES('Ana','Ana','["a line"]');
CREATE TABLE study (plan TEXT NOT NULL, signature TEXT NOT NULL);
INSERT INTO "study" VALUES('{"queries":2,"speakers":null,"min_lines":30,"relevance_raters":1,"persona_raters":1,"raters":null,"seed":0}','');
COMMIT;
