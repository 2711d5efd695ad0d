module github.com/neap-db/neap/bindings/go/ethdbtest

go 1.27

require (
	github.com/ethereum/go-ethereum v1.17.12
	github.com/neap-db/neap/bindings/go v0.0.0
)

replace github.com/neap-db/neap/bindings/go => ../
