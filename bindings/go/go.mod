module github.com/neap-db/neap/bindings/go

go 1.27
