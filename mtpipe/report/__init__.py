"""What a run tells its user: report.json and report.html."""
