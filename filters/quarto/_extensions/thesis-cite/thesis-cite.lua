-- Quarto looks for filters beside the document, not on PATH, and hides its input files from them.
-- This names the files and hands the document to the thesis-cite program.

local function sources(meta)
  local files = pandoc.List()
  -- A book in one file (PDF, Word) is all of its chapters joined.
  if meta.book and meta.book.render and not quarto.doc.is_format("html:js") then
    for _, item in ipairs(meta.book.render) do
      if item.file then
        files:insert(pandoc.path.join({ quarto.project.directory, pandoc.utils.stringify(item.file) }))
      end
    end
  end
  return #files > 0 and files or pandoc.List({ quarto.doc.input_file })
end

function Pandoc(doc)
  doc.meta["thesis-cite-host"] = "quarto"
  doc.meta["thesis-cite-sources"] = sources(doc.meta)
  doc.meta["thesis-cite-project"] = quarto.project.directory
  return pandoc.utils.run_json_filter(doc, "thesis-cite")
end
