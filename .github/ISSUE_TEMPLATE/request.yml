name: Request or question
description: Another agent, a feature, or help
body:
  - type: markdown
    attributes:
      value: |
        **Issues are public. Do not paste a real secret, a real log, or the output of `--reveal`.**
        Use a made-up value of the same format. A masked report still shows paths, commands and project names, so read it first.
        If agentlogs exposed a secret or damaged a log, do not use this form: SECURITY.md says how to report that in private.
  - type: textarea
    id: goal
    attributes:
      label: What you want to do
      description: For another agent, also say where it keeps its logs
    validations:
      required: true
  - type: checkboxes
    id: no-secrets
    attributes:
      label: Before you send this
      options:
        - label: Every secret above is made up.
          required: true
