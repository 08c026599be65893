-- The report of a review's last failing guard, kept for the job that proves the causes of its regressions.
CREATE TABLE guard_reports (
    repository TEXT NOT NULL,
    subject TEXT NOT NULL,
    attempt TEXT NOT NULL,
    report TEXT NOT NULL,
    PRIMARY KEY (repository, subject),
    FOREIGN KEY (repository, subject) REFERENCES reviews (repository, subject) ON DELETE CASCADE
);
