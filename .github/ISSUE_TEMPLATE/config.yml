# Every form warns against pasting secrets, and a blank issue would not.
blank_issues_enabled: false
