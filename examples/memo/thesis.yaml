title: "Memo: publishing our product data on the web"
author: Platform team
date: 2026-01-15
