-- Keeps pandoc's markdown reader alive. Each line of input is a text as a JSON string, and each line
-- of output its tree. As a filter, this gets the options that pandoc's command line would use.
for line in io.lines() do
  local text = pandoc.json.decode(line, false)
  local tree = pandoc.write(pandoc.read(text, "markdown", PANDOC_READER_OPTIONS), "json")
  io.write("\n", tree, "\n")
  io.flush()
  collectgarbage()
end
