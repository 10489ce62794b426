-- Runs citeproc on many documents, each a line of pandoc's JSON, and answers with a line for each.
for line in io.lines() do
  local doc = pandoc.utils.citeproc(pandoc.read(line, "json"))
  io.write("\n", pandoc.write(doc, "json"), "\n")
  collectgarbage()
end
io.flush()
