macros: {team_dir: /opt/team}
