from fpinn.cli import app

app(prog_name="fpinn")
