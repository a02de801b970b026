name: Bug
description: A command fails, or does something other than the manual says
body:
  - type: markdown
    attributes:
      value: |
        **Issues are public. Do not paste a real secret, a real log, or the output of `--reveal`.**
        Use a made-up value of the same format. A masked report still shows paths, commands and project names, so read it first.
        If agentlogs exposed a secret or damaged a log, do not use this form: SECURITY.md says how to report that in private.
  - type: input
    id: version
    attributes:
      label: Version and system
      description: The output of `agentlogs --version`, your operating system, and the agent with its version
    validations:
      required: true
  - type: textarea
    id: steps
    attributes:
      label: What you ran
      description: The command, and a small made-up log that shows the problem with `--home`
    validations:
      required: true
  - type: textarea
    id: outcome
    attributes:
      label: What happened
      description: The output and the exit code, and what you expected
    validations:
      required: true
  - type: checkboxes
    id: no-secrets
    attributes:
      label: Before you send this
      options:
        - label: Every secret above is made up.
          required: true
