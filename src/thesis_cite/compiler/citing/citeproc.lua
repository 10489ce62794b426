-- Runs citeproc on many documents, each a line of pandoc's JSON, and answers with a line for each.
for line in io.lines() do
  io.write(pandoc.write(pandoc.utils.citeproc(pandoc.read(line, "json")), "json"), "\n")
  collectgarbage()
end
io.flush()
